#include "textflag.h"

TEXT ·SpinHint(SB), NOSPLIT, $0-0
	PAUSE
	RET
