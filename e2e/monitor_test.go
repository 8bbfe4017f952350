package e2e

import "testing"

const programRules = `rule = [{program = "id", then = "deny"}, {program = "uname", then = "ask"}]`

func TestTheMonitor(t *testing.T) {
	t.Parallel()
	everyOwner(t, func(t *testing.T, o *owner) {
		o.configure(programRules)
		if o.uid != 0 {
			o.sh("id").oneSentence("rules for programs need the eBPF monitor")
			return
		}
		s := o.shell()
		watch := o.start("watch")
		s.begin("until [ -e subscribed ]; do /bin/true; sleep 0.05; done")
		watch.expect("started /bin/true")
		o.write(o.work+"/subscribed", "")
		s.end()
		must(t, o.command("/bin/echo", "on the host").Run())
		s.run("cat ~/.ssh/id_rsa; unshare --user true; id").omits("uid=")
		watch.expect("tried to open /home/cell/.ssh/id_rsa")
		watch.expect("was refused the system call unshare")
		watch.expect("refused in the kernel: the rule at config.toml:1 says deny")
		o.run("", "log").omits("/bin/echo")

		// The whole task stands still while the owner is asked.
		o.startSh(ticker("clock"))
		s.run("(while :; do echo >> ticks; sleep 0.02; done &)")
		o.grows("ticks", 1)
		s.begin("uname -s")
		asked := o.asked("local", "uname")
		before := o.size("ticks")
		if o.grows("clock", 20); o.size("ticks") != before {
			t.Error("the task ran on")
		}
		o.approve(asked)
		s.end().prints("Linux")
		s.begin("uname -s")
		o.deny(o.asked("local", "uname"))
		s.end().omits("Linux")

		p := o.start("run", "--", "uname", "-s")
		o.approve(o.asked("local", "uname"))
		p.wait().prints("Linux").succeeds()
	})
}
