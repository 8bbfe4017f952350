#!/bin/sh
# Two stages, each with its own rights. The first reads private files and has
# no network. The second has the network and cannot read them, so only a count
# of words can leave. Since that count comes from private data, sending it
# takes the owner's yes or a rule with tainted = true.
#
#   gatehouse run --private ~/Documents -- sh pipeline.sh ~/Documents https://api.example.com/words
set -eu
documents=$1 url=$2

gatehouse run --private "$documents" --no-network -- sh -c 'cat "$1"/*.txt | wc -w' count "$documents" |
	gatehouse run -- curl --silent --show-error --fail-with-body --data-binary @- "$url"
