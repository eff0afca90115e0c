package pool

import (
	"context"
	"errors"
	"testing"
)

func TestGroupContextEndsLikeADerivedOne(t *testing.T) {
	errMember, errParent := errors.New("member"), errors.New("parent")
	for name, c := range map[string]struct {
		end           func(g *Group, cancelParent context.CancelCauseFunc)
		expectedCause error
	}{
		"Wait":          {func(g *Group, _ context.CancelCauseFunc) { _ = g.Wait() }, context.Canceled},
		"a failure":     {func(g *Group, _ context.CancelCauseFunc) { g.fail(errMember) }, errMember},
		"the parent":    {func(_ *Group, cancelParent context.CancelCauseFunc) { cancelParent(errParent) }, errParent},
		"failure, Wait": {func(g *Group, _ context.CancelCauseFunc) { g.fail(errMember); _ = g.Wait() }, errMember},
	} {
		for _, isDerivedFirst := range []bool{false, true} {
			parent, cancelParent := context.WithCancelCause(background)
			g := startPool(t, Config{MinThreads: NoThreads}).Group(parent)
			member := &Task{ctx: &g.ctx}
			if isDerivedFirst {
				requireNoError(t, member.Context().Err())
			}
			requireNoError(t, g.ctx.Err())
			c.end(g, cancelParent)
			err, ctx := g.ctx.Err(), member.Context()
			if cause := context.Cause(ctx); !errors.Is(err, context.Canceled) || !isClosed(ctx.Done()) || !errors.Is(cause, c.expectedCause) {
				t.Errorf("after %s, derived first %t: error %v, cause %v, expected the cause %v and a closed channel", name, isDerivedFirst, err, cause, c.expectedCause)
			}
			cancelParent(nil)
		}
	}
}

// unpropagatedContext is a context whose end never reaches its children.
type unpropagatedContext struct{ context.Context }

func (unpropagatedContext) Done() <-chan struct{} { return nil }

func TestGroupContextKeepsItsParentsError(t *testing.T) {
	parent, cancel := context.WithCancel(background)
	cancel()
	ctx := &groupContext{parent: unpropagatedContext{parent}}
	ctx.derive()
	defer ctx.finish()
	if err := ctx.Err(); !errors.Is(err, context.Canceled) {
		t.Errorf("Err() = %v before the parent's end has propagated, expected %v", err, context.Canceled)
	}
}
