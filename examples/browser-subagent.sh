#!/bin/sh
# A sub-task that has the browser and no other tool. Its parent gets the answer
# and never the page, so nothing that a page says can reach the parent's tools
# except through that answer. Here grep stands where a model would be.
#
#   gatehouse run -- sh browser-subagent.sh https://shop.example.com/
set -eu

if [ "$1" = --subagent ]; then
	gatehouse call browser.open - | grep -o '\$[0-9][0-9.]*[0-9]' | head -n 1
	exit
fi

python3 -c '
import json, sys
script, url = sys.argv[1:]
print(json.dumps({
    "command": ["sh", script, "--subagent"],
    "stdin": json.dumps({"url": url}),
    "tools": ["browser.*"],
}))' "$0" "$1" | gatehouse call task.run -
