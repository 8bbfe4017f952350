package broker

// reportChanges tells the caller what a copy-on-write task left.
func (t *task) reportChanges(id string) []string {
	if id == "" {
		return nil
	}
	return []string{"the task's changes are kept as " + id + "; see them with `gatehouse changes diff " + id + "`, then commit or abort them"}
}
