package egress

// Idle reports whether no request is under way and none has left anything behind.
func (g *Gate) Idle() bool {
	return g.requests.Load() == 0 && g.spooled.Load() == 0 && g.held.Load() == 0
}

// Requests counts those that are under way.
func (g *Gate) Requests() int { return int(g.requests.Load()) }
