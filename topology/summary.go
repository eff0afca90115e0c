package topology

// Summary is a Topology in the shape of its JSON form. Groups hold CPU IDs; unknown values are null.
type Summary struct {
	Model    *string            `json:"model"`
	Online   []int              `json:"online"`
	Offline  []int              `json:"offline"`
	Allowed  []int              `json:"allowed"`
	Cores    [][]int            `json:"cores"`
	Packages [][]int            `json:"packages"`
	Nodes    [][]int            `json:"nodes"`
	NodeIDs  []int              `json:"node_ids"` // parallel to Nodes
	L3       [][]int            `json:"l3"`
	Kinds    map[CoreKind][]int `json:"kinds"` // empty where all cores are alike
	Caches   []CacheSummary     `json:"caches"`
}

// CacheSummary is one cache in a Summary.
type CacheSummary struct {
	Level     int       `json:"level"`
	Type      CacheType `json:"type"`
	Bytes     *int64    `json:"bytes"`
	LineBytes *int      `json:"line_bytes"`
	Ways      *int      `json:"ways"`
	CPUs      []int     `json:"cpus"`
}

// Summary prepares t for encoding/json.
func (t *Topology) Summary() Summary {
	s := Summary{
		Model: nilIfZero(t.Model), Online: t.Online(),
		Offline: append([]int{}, t.Offline...), Allowed: append([]int{}, t.Allowed()...),
		Cores: t.Cores(), Packages: t.Packages(), Nodes: t.Nodes(), L3: t.L3(),
		NodeIDs: []int{}, Kinds: map[CoreKind][]int{}, Caches: []CacheSummary{},
	}
	for _, node := range s.Nodes {
		first, _ := t.Index(node[0])
		s.NodeIDs = append(s.NodeIDs, t.CPUs[first].Node)
	}
	for _, cpu := range t.CPUs {
		if cpu.Kind != "" {
			s.Kinds[cpu.Kind] = append(s.Kinds[cpu.Kind], cpu.ID)
		}
	}
	for _, c := range t.Caches {
		s.Caches = append(s.Caches, CacheSummary{c.Level, c.Type, nilIfZero(c.Bytes), nilIfZero(c.LineBytes), nilIfZero(c.Ways), c.CPUs})
	}
	return s
}

func nilIfZero[T comparable](value T) *T {
	var unknown T
	if value == unknown {
		return nil
	}
	return &value
}
