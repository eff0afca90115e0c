package threadwait

import "golang.org/x/sys/unix"

// legacySyscalls maps the calls that only older architectures have to equivalents with the same
// leading arguments.
var legacySyscalls = map[int]int{
	unix.SYS_POLL:       unix.SYS_PPOLL,
	unix.SYS_SELECT:     unix.SYS_PSELECT6,
	unix.SYS_EPOLL_WAIT: unix.SYS_EPOLL_PWAIT,
	unix.SYS_PAUSE:      unix.SYS_RT_SIGSUSPEND,
}
