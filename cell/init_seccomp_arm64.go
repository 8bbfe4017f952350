package cell

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

// This architecture has only the newer forms of these calls.

func archChmod() []uint32   { return nil }
func archChown() []uint32   { return nil }
func archCreate() []uint32  { return nil }
func archOpen() []uint32    { return nil }
func archRename() []uint32  { return nil }
func archRefused() []uint32 { return nil }
