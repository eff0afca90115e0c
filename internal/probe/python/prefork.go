package python

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/sample"
)

// serverFlags has the spellings of a server's flags. The first is the one to report.
type serverFlags struct{ workers, threads []string }

var servers = map[string]serverFlags{
	"gunicorn":  {workers: []string{"--workers", "-w"}, threads: []string{"--threads"}},
	"uvicorn":   {workers: []string{"--workers"}},
	"hypercorn": {workers: []string{"--workers", "-w"}},
	"uwsgi":     {workers: []string{"--processes", "--workers", "-p"}, threads: []string{"--threads"}},
}

// parsePrefork recognizes a server that is run as a program, a script or a module, or that has
// replaced its arguments with a title such as "gunicorn: worker [app]".
func parsePrefork(arguments []string) probe.Prefork {
	arguments = skipInterpreter(arguments)
	if len(arguments) == 0 {
		return probe.Prefork{}
	}
	program, _, _ := strings.Cut(arguments[0], " ")
	name := strings.ToLower(path.Base(program))
	// Distributions add suffixes, as in "gunicorn3" and "uwsgi_python311".
	if end := strings.IndexAny(name, ":_-0123456789"); end >= 0 && !strings.HasSuffix(name, ".py") {
		name = name[:end]
	}
	flags, isServer := servers[name]
	if !isServer {
		return probe.Prefork{}
	}
	return probe.Prefork{Server: name, Workers: parseFlag(arguments[1:], flags.workers), Threads: parseFlag(arguments[1:], flags.threads)}
}

// skipInterpreter returns the arguments from the script or the module on.
func skipInterpreter(arguments []string) []string {
	if len(arguments) == 0 || !strings.HasPrefix(path.Base(arguments[0]), "python") {
		return arguments
	}
	for index := 1; index < len(arguments); index++ {
		switch argument := arguments[index]; {
		case argument == "-c":
			return nil
		case argument == "-X", argument == "-W":
			index++
		case strings.HasPrefix(argument, "-m") && argument != "-m":
			return slices.Concat([]string{argument[2:]}, arguments[index+1:])
		case !strings.HasPrefix(argument, "-"):
			return arguments[index:]
		}
	}
	return nil
}

// parseFlag returns the last value of a flag, given as "--flag 4", "--flag=4" or "-f4".
func parseFlag(arguments, spellings []string) sample.RuntimeSetting {
	setting := sample.RuntimeSetting{Value: sample.Unknown}
	if len(spellings) > 0 {
		setting.Name = spellings[0]
	}
	for index, argument := range arguments {
		for _, spelling := range spellings {
			text, hasPrefix := strings.CutPrefix(argument, spelling)
			if text == "" && index+1 < len(arguments) {
				text = arguments[index+1]
			}
			value, err := strconv.ParseUint(strings.TrimPrefix(text, "="), 10, 31)
			if hasPrefix && err == nil {
				setting.Value = sample.Count(value)
			}
		}
	}
	return setting
}
