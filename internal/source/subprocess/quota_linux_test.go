package subprocess

import (
	"errors"
	"strings"
	"testing"
)

func TestMissingUserBusIsNamed(t *testing.T) {
	const uid = 1000
	for stderr, expected := range map[string]bool{
		"Failed to create bus connection: No such file or directory":                                     true,
		"Failed to connect to bus: No medium found":                                                      true,
		"Failed to connect to user scope bus via local transport: $DBUS_SESSION_BUS_ADDRESS not defined": true,
		"the controller is not delegated to this user":                                                   false,
	} {
		message := addPrivilegeAdvice(explainScopeFailure(errors.New(stderr), uid), uid).Error()
		if strings.Contains(message, "no user bus") != expected || expected && strings.Contains(message, "Delegate=") {
			t.Errorf("%q gives:\n%s", stderr, message)
		}
	}
}
