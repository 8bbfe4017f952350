package cell

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"syscall"
)

// A diskMeter measures how much the host folders that a cell can write have
// grown. No quota can be set on them without root, so they are counted.
type diskMeter struct {
	folders []string
	before  int64
}

func (p *plan) newDiskMeter() *diskMeter {
	if p.spec.Limits.Disk <= 0 {
		return nil
	}
	m := &diskMeter{folders: p.writtenFolders()}
	m.before = m.growth()
	return m
}

// writtenFolders are where the cell's writes end up on the host.
func (p *plan) writtenFolders() (folders []string) {
	if parent := p.spec.Parent; parent != nil {
		return parent.plan.writtenFolders()
	}
	for _, m := range p.mounts {
		if m.Writable {
			folders = append(folders, cmp.Or(m.from, m.Path))
		}
	}
	if p.spec.Rootfs != "" {
		folders = append(folders, p.spec.Rootfs)
	}
	return folders
}

func (m *diskMeter) growth() int64 {
	total := -m.before
	for _, folder := range m.folders {
		_ = filepath.WalkDir(folder, func(_ string, e fs.DirEntry, vanished error) error {
			if vanished == nil {
				if info, err := e.Info(); err == nil {
					total += info.Sys().(*syscall.Stat_t).Blocks * 512
				}
			}
			return nil
		})
	}
	return total
}
