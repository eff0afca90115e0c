module github.com/tpviz/tpviz/bench

go 1.27.0

require (
	github.com/alitto/pond/v2 v2.7.3
	github.com/bytedance/gopkg v0.2.0
	github.com/panjf2000/ants/v2 v2.12.1
	github.com/shirou/gopsutil/v4 v4.26.12
	github.com/sourcegraph/conc v0.3.0
	github.com/tpviz/tpviz v0.0.0
	golang.org/x/sync v0.25.0
	golang.org/x/sys v0.51.0
)

require (
	github.com/ebitengine/purego v0.11.3 // indirect
	github.com/go-ole/go-ole v1.3.0 // indirect
	github.com/lufia/plan9stats v0.0.0-20261101121723-be84dd9509a0 // indirect
	github.com/power-devops/perfstat v0.0.0-20260916203055-22a1a467d9f0 // indirect
	github.com/tklauser/go-sysconf v0.4.0 // indirect
	github.com/tklauser/numcpus v0.12.0 // indirect
	github.com/yusufpapurcu/wmi v1.2.4 // indirect
	go.uber.org/multierr v1.11.0 // indirect
)

replace github.com/tpviz/tpviz => ../
