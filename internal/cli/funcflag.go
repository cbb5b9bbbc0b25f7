package cli

// funcFlag is a flag that calls a function with each value.
type funcFlag func(value string) error

func (f funcFlag) Set(value string) error { return f(value) }
func (f funcFlag) String() string         { return "" }
func (f funcFlag) Type() string           { return "string" }
