package cell

import (
	"net"
	"net/http"
	"os/exec"
	"testing"
)

// debianRoot assembles just enough of Debian, from this machine's files, for apt to install a package.
const debianRoot = `
	mkdir -p usr/bin usr/sbin usr/lib/apt/methods usr/lib64 usr/share etc/apt/apt.conf.d etc/apt/preferences.d \
		var/lib/dpkg/updates var/lib/dpkg/info var/lib/apt/lists/partial var/cache/apt/archives/partial var/log/apt
	for d in bin sbin lib lib64; do ln -s usr/$d $d; done
	programs="$(PATH=$PATH:/usr/sbin:/sbin; for p in sh rm tar diff id chmod cat apt-get dpkg dpkg-deb dpkg-split ldconfig start-stop-daemon; do command -v $p; done)
		/usr/lib/apt/methods/http /usr/lib/apt/methods/store"
	for f in $programs $(ldd $programs 2>/dev/null | grep -o '/[^ ]* (' | tr -d '(' | sort -u); do mkdir -p ".${f%/*}"; cp -fL "$f" ".$f"; done
	cp -r /usr/share/dpkg usr/share; : >var/lib/dpkg/status
	echo root:x:0:0::/root:/bin/sh >etc/passwd; printf 'root:x:0:\nstaff:x:50:\n' >etc/group
	echo 'deb [trusted=yes] http://198.18.0.1/ ./' >etc/apt/sources.list
	chmod u+s usr/bin/id`

const debianRepository = `
	mkdir -p p/DEBIAN p/usr/bin; chmod -R 755 p
	printf 'Package: greet\nVersion: 1\nArchitecture: all\nMaintainer: <owner@mail.test>\nDescription: greets\n' >p/DEBIAN/control
	printf '#!/bin/sh\necho greetings\n' >p/usr/bin/greet; printf '#!/bin/sh\nchmod 4755 /usr/bin/greet\n' >p/DEBIAN/postinst
	chmod 755 p/usr/bin/greet p/DEBIAN/postinst
	tar -C p/DEBIAN -czf control.tar.gz .; tar -C p --exclude DEBIAN --owner root:0 --group staff:50 -czf data.tar.gz .
	echo 2.0 >debian-binary; ar rc greet.deb debian-binary control.tar.gz data.tar.gz
	{ cat p/DEBIAN/control; echo "Filename: greet.deb"; echo "Size: $(wc -c <greet.deb)"; echo "SHA256: $(sha256sum <greet.deb | cut -c-64)"; } >Packages`

func TestAptInstallsIntoARootfs(t *testing.T) {
	if _, err := exec.LookPath("apt-get"); err != nil {
		t.Skip("the test root is made from this machine's apt, and it has none")
	}
	h := newHost(t, Options{})
	spec := project(t, "")
	spec.Rootfs = project(t, debianRoot).Dir
	k := start(t, h, script(spec, `apt-get update; apt-get install -y greet; echo >mine; chmod 6755 mine`))
	go func(door net.Listener, dir string) { _ = http.Serve(door, http.FileServer(http.Dir(dir))) }(k.Doors().TCP[80], project(t, debianRepository).Dir)
	if out, exit := k.finish(); exit.Code != 0 {
		t.Fatalf("%+v:\n%s", exit, out)
	}
	equal(t, outside(t, spec.Dir, `find . `+spec.Rootfs+` -type f -perm /6000`), "")

	parent := waitingParent(t, h, spec, `greet; id -u; while read k v; do test $k != CapEff: || echo $v; done </proc/self/status >caps`)
	equal(t, readFile(t, spec.Dir+"/caps"), "00000000000004eb\n")
	equal(t, sh(t, h, Spec{Parent: parent.Cell}, `greet; id -u`), "greetings\n0")
	refused(t, h, Spec{Rootfs: spec.Dir}, "not a root file system")
	refused(t, h, Spec{Rootfs: "/"}, "overlaps")
}
