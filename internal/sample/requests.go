package sample

// Requests is a load as its clients see it. A request makes one or more attempts, and each attempt
// is a task, so Sent plus Retried is Tasks.Submitted.
type Requests struct {
	Sent      Count `cbor:"Sent"`      // requests; those that have neither succeeded nor failed are pending
	Succeeded Count `cbor:"Succeeded"` // requests with an attempt that completed within the timeout
	Failed    Count `cbor:"Failed"`    // requests whose last attempt was unsuccessful
	TimedOut  Count `cbor:"TimedOut"`  // attempts that the client abandoned
	Retried   Count `cbor:"Retried"`   // attempts after a request's first

	Successes *Arrivals `cbor:"Successes"` // relates Succeeded to the arrival periods
}
