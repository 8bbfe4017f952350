package cell

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// The calls that this architecture has besides their newer forms.

func archChmod() []uint32  { return []uint32{unix.SYS_CHMOD} }
func archChown() []uint32  { return []uint32{unix.SYS_CHOWN, unix.SYS_LCHOWN} }
func archCreate() []uint32 { return []uint32{unix.SYS_CREAT, unix.SYS_MKNOD} }
func archOpen() []uint32   { return []uint32{unix.SYS_OPEN} }
func archRename() []uint32 { return []uint32{unix.SYS_RENAME} }

func archRefused() []uint32 {
	return []uint32{unix.SYS_IOPL, unix.SYS_IOPERM, unix.SYS_MODIFY_LDT, unix.SYS_USELIB}
}
