#!/bin/sh
# Makes the pictures in docs/ from the real program. Run it on a quiet machine: they show real load.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
go build -C "$root" -o "$work/tpviz" .
go build -C "$root/tools/shot" -o "$work/shot" .
cd "$root/docs"

# The live pool: block a worker; cap the threads and block them all; lift the cap.
film() {
	"$work/shot" -size 100x30 '/threads/ 2s tpviz.gif 1.6s b 3.4s
		enter .2s 2 .4s enter .8s B 2.6s enter .2s 32 .4s enter 1s 2 2s 3 1.4s 6 1.4s' "$work/tpviz"
}

# A simulated laptop, so that the picture has hyperthreads on whatever machine makes it.
still() {
	"$work/shot" -size 160x42 '/threads/ 9s u 3s c 1s B 2.3s tpviz.png' "$work/tpviz" --sim laptop --max-threads 11
}

# A Java service whose workers all wait for a database that does not reply. It needs a JDK.
pools() {
	javac -d "$work" "$root/tools/shot/OrderService.java"
	"$work/shot" -size 110x32 '/http-worker/ 8s pools.png q' "$work/tpviz" attach -- java -cp "$work" OrderService
}

# Eight active workers under a quota of about one CPU.
schedule() {
	"$work/shot" -size 130x36 '/threads/ 8 3s schedule.png' "$work/tpviz" cpu-quota --variant all-cpus --sim laptop
}

case "${1:-all}" in
film | still | pools | schedule) "$1" ;;
*) film && still && pools && schedule ;;
esac
