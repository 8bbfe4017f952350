package mail

import (
	"maps"
	"sync"

	"github.com/emersion/go-imap/v2"
)

const maxCached = 64 << 20

// cache keeps filtered text in memory. IMAP promises that the message behind
// an id never changes.
type cache struct {
	mu   sync.Mutex
	byID map[id]*entry
	size int
	// floors has, for each folder, the oldest message that counts as recent.
	floors map[folder]imap.UID
}

// entries gives those of the messages that still exist.
func (c *cache) entries(box *mailbox, uids []imap.UID) (map[imap.UID]*entry, error) {
	entries := map[imap.UID]*entry{}
	var missing []imap.UID
	c.mu.Lock()
	for _, uid := range uids {
		if entries[uid] = c.byID[id{box.folder, uid}]; entries[uid] == nil {
			missing = append(missing, uid)
		}
	}
	c.mu.Unlock()
	letters, err := box.fetch(missing, maxSearched)
	for uid, l := range letters {
		entries[uid] = newEntry(l)
		c.put(id{box.folder, uid}, entries[uid])
	}
	return entries, err
}

func (c *cache) put(key id, e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size+e.size() > maxCached {
		// Mail with a secret stays if it can: a second fetch would show in a search's time.
		c.size = 0
		maps.DeleteFunc(c.byID, func(_ id, old *entry) bool {
			keep := old.hadSecret && c.size < maxCached/2
			if keep {
				c.size += old.size()
			}
			return !keep
		})
	}
	if c.byID == nil {
		c.byID = map[id]*entry{}
	}
	c.byID[key] = e
	c.size += e.size()
}

// floor is the oldest of the messages that were the newest when the folder was
// first searched. It never rises, so no flood of mail makes a code old.
func (c *cache) floor(box *mailbox) (imap.UID, error) {
	c.mu.Lock()
	floor := c.floors[box.folder]
	c.mu.Unlock()
	if floor > 0 {
		return floor, nil
	}
	if floor = 1; box.count > recentCount {
		oldest, err := box.client.Fetch(imap.SeqSetNum(box.count-recentCount+1), &imap.FetchOptions{UID: true}).Collect()
		if err != nil || len(oldest) == 0 {
			return 0, serverFailed(err)
		}
		floor = max(1, oldest[0].UID)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.floors == nil {
		c.floors = map[folder]imap.UID{}
	}
	c.floors[box.folder] = floor
	return floor, nil
}
