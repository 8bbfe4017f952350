package mail

import (
	"sync"

	"github.com/emersion/go-imap/v2"
)

const maxCached = 64 << 20

// cache keeps filtered text in memory, so that only a first search has to
// download the inbox. IMAP promises that the message behind an id never changes.
type cache struct {
	mu   sync.Mutex
	byID map[id]*entry
	size int
}

// entries gives those of the messages that still exist.
func (c *cache) entries(box *inbox, uids []imap.UID) (map[imap.UID]*entry, error) {
	entries := map[imap.UID]*entry{}
	var missing []imap.UID
	for _, uid := range uids {
		if entries[uid] = c.get(id{box.validity, uid}); entries[uid] == nil {
			missing = append(missing, uid)
		}
	}
	letters, err := box.fetch(missing, maxSearched)
	for uid, l := range letters {
		entries[uid] = newEntry(l)
		c.put(id{box.validity, uid}, entries[uid])
	}
	return entries, err
}

func (c *cache) get(key id) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byID[key]
}

func (c *cache) put(key id, e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byID == nil || c.size+e.size() > maxCached {
		c.byID, c.size = map[id]*entry{}, 0
	}
	c.byID[key] = e
	c.size += e.size()
}
