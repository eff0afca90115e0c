package hotspot

import (
	"errors"
	"testing"

	"github.com/tpviz/tpviz/internal/testutil/memimage"
)

func TestReadHeapDiscardsReadsThatOverlapACollection(t *testing.T) {
	const heapAddress, flagOffset, countOffset = 0x1000, 0, 4
	for _, test := range []struct {
		name                       string
		endedCount                 byte // collections, one during each attempt
		isCollecting               bool // from the first attempt on
		hasReadError               bool
		expectedAttempts           int
		isCollectingErr, isReadErr bool
	}{
		{name: "no collection", expectedAttempts: 1},
		{name: "one collection", endedCount: 1, expectedAttempts: 2},
		{name: "a collection in every attempt", endedCount: 9, expectedAttempts: maxReadAttempts, isCollectingErr: true},
		{name: "a collection starts", isCollecting: true, expectedAttempts: 1, isCollectingErr: true},
		{name: "an error caused by a collection", endedCount: 1, hasReadError: true, expectedAttempts: 2},
		{name: "an error of its own", hasReadError: true, expectedAttempts: 1, isReadErr: true},
	} {
		t.Run(test.name, func(t *testing.T) {
			image := &memimage.Image{}
			image.WriteMemory(heapAddress, make([]byte, 8))
			vm := &VM{memory: image, heap: heap{address: heapAddress}, layout: layout{heapIsCollecting: flagOffset, heapCollectionCount: countOffset}}
			if err := vm.RefreshEpoch(); err != nil {
				t.Fatal(err)
			}
			attempts := 0
			err := vm.ReadHeap(func() {
				attempts++
				vm.readWord(heapAddress)
				image.WriteMemory(heapAddress+countOffset, []byte{min(byte(attempts), test.endedCount)})
				if test.isCollecting {
					image.WriteMemory(heapAddress+flagOffset, []byte{1})
				}
				if test.hasReadError && attempts == 1 {
					vm.readWord(0)
				}
			})
			isCollectingErr := errors.Is(err, ErrCollecting)
			if attempts != test.expectedAttempts || isCollectingErr != test.isCollectingErr || (err != nil && !isCollectingErr) != test.isReadErr {
				t.Errorf("%d attempts and error %v, expected %+v", attempts, err, test)
			}
		})
	}
}
