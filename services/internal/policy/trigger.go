package policy

// Trigger says when automatic runs start.
type Trigger struct{}

func defaultTrigger() Trigger { return Trigger{} }

func (*Trigger) setters() map[string]setter { return nil }
