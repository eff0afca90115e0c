package scenarios

import (
	"math"

	"github.com/tpviz/tpviz/scenarios/internal/detmath"
)

// Random is a seeded SplitMix64 generator. It is a single word, so that every task can carry one.
type Random uint64

func (r *Random) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	z := uint64(*r)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// Split returns the nth independent generator derived from r.
func (r Random) Split(n uint64) Random {
	r = Random(r.next() ^ n*0xd1342543de82ef95)
	return Random(r.next())
}

// drawUniform draws from the open interval (0, 1).
func (r *Random) drawUniform() float64 { return (float64(r.next()>>12) + 0.5) / (1 << 52) }

func (r *Random) drawExponential() float64 { return max(0, -detmath.Log(r.drawUniform())) }

// drawNormal draws by the polar method.
func (r *Random) drawNormal() float64 {
	for {
		x, y := float64(2*r.drawUniform())-1, float64(2*r.drawUniform())-1
		if square := float64(x*x) + float64(y*y); square < 1 {
			return x * math.Sqrt(max(0, -2*detmath.Log(square))/square)
		}
	}
}
