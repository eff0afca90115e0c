//go:build !unix

package live

import "os"

// continueSignal is nil on systems without job control.
var continueSignal os.Signal
