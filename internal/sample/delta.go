package sample

// AddDelta adds to total what an outside counter gained between two readings. Where a reading is
// Unknown, a total above 0 stays and any other becomes Unknown.
func AddDelta[N Count | Nanos](total, before, now N) N {
	if before == Unknown || now == Unknown {
		if total > 0 {
			return total
		}
		return Unknown
	}
	return max(total, 0) + max(now-before, 0)
}
