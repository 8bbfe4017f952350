package egress

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/gatehouse/gatehouse/sentinel"
	"github.com/gatehouse/gatehouse/sentinel/policy"
)

// One cell may have this much under way. Past it, the rest is refused at once.
const (
	maxConns    = 1024
	maxRequests = 512
	maxSpooled  = 4 << 30
)

// Cell is whose traffic a gate carries.
type Cell struct {
	Task *sentinel.Task
	// Secrets names the credentials that the task was given.
	Secrets []string
	// SessionSecrets names those of the tasks above it. The task cannot use
	// them, but nobody else's credential passes to their hosts either.
	SessionSecrets []string
	// Page says that the cell is a browser's. Its requests are ambient, get no
	// credentials, and come back unfiltered.
	Page bool
	// Worker, if set, says that the cell is a connector's. Only requests that
	// one of its tickets covers are judged at all.
	Worker *sentinel.Worker
	// Resolved, if set, is called before a new name's answer goes out.
	Resolved func(name string, addr netip.Addr)
	// Clean, if set, reports whether all that has been written to a connection
	// provably came from processes that have read nothing private.
	Clean func(net.Conn) bool
	// Tell, if set, shows a notice to whoever started the task.
	Tell func(notice string)
}

// Gate is one cell's way out.
type Gate struct {
	proxy *Proxy
	cell  Cell
	ctx   context.Context
	stop  context.CancelFunc
	names names

	conns, requests, spooled, held, notices atomic.Int64
	// sending counts the connections that may have plain TCP left to relay.
	sending atomic.Int64

	mu       sync.Mutex
	upstream *upstream
	// scrubbers are by host.
	scrubbers map[string]*scrubbers
}

// Gate makes a cell's gate. It costs nothing until it is used.
func (p *Proxy) Gate(cell Cell) *Gate {
	if cell.Page {
		cell.Secrets, cell.SessionSecrets = nil, nil
	}
	g := &Gate{proxy: p, cell: cell}
	g.ctx, g.stop = context.WithCancel(p.ctx)
	return g
}

// Sending reports whether a connection may have plain TCP left to relay.
func (g *Gate) Sending() bool { return g.sending.Load() > 0 }

// Close cuts every connection, and makes ServeDNS and Serve return.
func (g *Gate) Close() { g.stop() }

// judge puts a request to Sentinel, and waits for the owner no longer than the
// policy says or the client does.
func (g *Gate) judge(ctx context.Context, rules *policy.Policy, request *sentinel.Request) sentinel.Ruling {
	ctx, cancel := context.WithTimeout(ctx, rules.AskTimeout)
	defer cancel()
	request.Action.Ambient = g.cell.Page
	return g.cell.Task.Judge(ctx, request)
}

// refuse records that a request cannot go ahead, whatever was ruled before.
// reason becomes Gatehouse's own voice, so it holds no text from the cell but
// canonical host names.
func (g *Gate) refuse(request sentinel.Request, reason string) sentinel.Ruling {
	request.Action.Forbidden = reason
	return g.cell.Task.Judge(g.ctx, &request)
}
