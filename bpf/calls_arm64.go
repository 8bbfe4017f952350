package bpf

// This architecture has only the newer form of each call.

func archOpens() []uint32 { return nil }
func archSeen() []uint32  { return nil }
