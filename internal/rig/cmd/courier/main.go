// Courier moves a file's text by one route or another, for the tests of taint.
// It is static, so that it also runs in a machine that has only busybox.
package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func main() {
	log.SetFlags(0)
	verb, arg := os.Args[1], ""
	if len(os.Args) > 2 {
		arg = os.Args[2]
	}
	switch verb {
	case "post": // its argument, or else its input
		if arg == "" {
			arg = string(must(io.ReadAll(os.Stdin)))
		}
		show(http.Post("http://sink.test/", "text/plain", strings.NewReader(arg)))
	case "name": // its argument, as a host's name
		show(http.Get("http://" + arg + ".sink.test/"))
	case "sendfile": // a file to its output
		must(unix.Sendfile(1, int(must(os.Open(arg)).Fd()), nil, 4096))
	case "mmap": // likewise
		file := must(os.Open(arg))
		must(os.Stdout.Write(must(unix.Mmap(int(file.Fd()), 0, int(must(file.Stat()).Size()), unix.PROT_READ, unix.MAP_SHARED))))
	case "listen": // what comes on a Unix socket, to its output
		must(io.Copy(os.Stdout, must(must(net.Listen("unix", arg)).Accept())))
	case "tell": // its input, to a Unix socket
		must(io.Copy(must(net.Dial("unix", arg)), os.Stdin))
	case "early": // a file, on a connection that was allowed before it was opened
		conn := must(net.Dial("tcp", "sink.test:7000"))
		echo := bufio.NewReader(conn)
		must(fmt.Fprintln(conn, "+hello"))
		must(echo.ReadString('\n'))
		must(fmt.Fprintf(conn, "%s\n", must(os.ReadFile(arg))))
		if _, err := echo.ReadString('\n'); err != nil {
			fmt.Println("refused")
		}
	default:
		log.Fatalf("no verb %q", verb)
	}
}

func show(response *http.Response, err error) {
	defer must(response, err).Body.Close()
	if response.StatusCode == http.StatusForbidden {
		fmt.Println("refused")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
