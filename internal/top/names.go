package top

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/sys/proclist"
)

var (
	containerPattern = regexp.MustCompile(`^(?:(docker|cri-containerd|crio|libpod|nerdctl)-|.*:)?([0-9a-f]{64})(?:\.scope)?$`)
	podPattern       = regexp.MustCompile(`^(?:.*-)?pod([0-9a-f][0-9a-f_-]{31,35})(?:\.slice)?$`)
	unitPattern      = regexp.MustCompile(`\.(service|scope|slice|socket|mount|swap)$`)
	escapePattern    = regexp.MustCompile(`\\x[0-9a-f]{2}`)
)

// minIndexLifetime limits how often an unknown ID causes the runtimes' files to be listed.
const minIndexLifetime = 2 * time.Second

// nameResolver names cgroups from the files that container runtimes and the kubelet keep on the host.
type nameResolver struct {
	root      fs.FS
	byID      map[string]string // by container ID or pod UID
	indexTime time.Time
}

// resolve returns the name of the container, pod or systemd unit that group is, or else its path.
func (r *nameResolver) resolve(group string) string {
	base := path.Base(group)
	if base == "container" && strings.Contains(group, "/libpod-") { // crun nests the payload
		base = path.Base(path.Dir(group))
	}
	const shortIDLength = 12
	if match := containerPattern.FindStringSubmatch(base); match != nil {
		return cmp.Or(r.readDockerName(match[2]), r.findName(match[2]), cmp.Or(match[1], "container")+" "+match[2][:shortIDLength])
	}
	if match := podPattern.FindStringSubmatch(base); match != nil {
		uid := strings.ReplaceAll(match[1], "_", "-")
		return "pod " + cmp.Or(r.findName(uid), uid)
	}
	if name, ok := strings.CutPrefix(base, "lxc.payload."); ok {
		return name
	}
	if unitPattern.MatchString(base) {
		return escapePattern.ReplaceAllStringFunc(base, func(escape string) string {
			value, _ := strconv.ParseUint(escape[len(`\x`):], 16, 8)
			return string([]byte{byte(value)})
		})
	}
	return cmp.Or(strings.TrimPrefix(group, "/"), "/")
}

func (r *nameResolver) readDockerName(id string) string {
	var config struct{ Name string }
	data, _ := fs.ReadFile(r.root, "var/lib/docker/containers/"+id+"/config.v2.json")
	_ = json.Unmarshal(data, &config) // without the file or the right to read it, the name is empty
	return strings.TrimPrefix(config.Name, "/")
}

func (r *nameResolver) findName(id string) string {
	if r.byID[id] == "" && time.Since(r.indexTime) >= minIndexLifetime {
		r.byID, r.indexTime = map[string]string{}, time.Now()
		r.indexKubeletLogs()
		r.indexPodmanStorage()
	}
	return r.byID[id]
}

// indexKubeletLogs parses pods/NAMESPACE_POD_UID and containers/POD_NAMESPACE_CONTAINER-ID.log.
func (r *nameResolver) indexKubeletLogs() {
	pods, _ := fs.ReadDir(r.root, "var/log/pods")
	for _, entry := range pods {
		if fields := strings.Split(entry.Name(), "_"); len(fields) == 3 {
			r.byID[fields[2]] = fields[0] + "/" + fields[1]
		}
	}
	containers, _ := fs.ReadDir(r.root, "var/log/containers")
	for _, entry := range containers {
		name, id, _ := strings.CutLast(strings.TrimSuffix(entry.Name(), ".log"), "-")
		if fields := strings.Split(name, "_"); len(fields) == 3 {
			r.byID[id] = fields[1] + "/" + fields[0] + "/" + fields[2]
		}
	}
}

func (r *nameResolver) indexPodmanStorage() {
	for _, file := range []string{"containers.json", "volatile-containers.json"} {
		var containers []struct {
			ID    string
			Names []string
		}
		data, _ := fs.ReadFile(r.root, "var/lib/containers/storage/overlay-containers/"+file)
		_ = json.Unmarshal(data, &containers) // as for Docker
		for _, container := range containers {
			if len(container.Names) > 0 {
				r.byID[container.ID] = cmp.Or(r.byID[container.ID], container.Names[0])
			}
		}
	}
}

// readProgram returns the comm of the first of pids that is not a launcher, such as a shell.
func (r *nameResolver) readProgram(pids []int) (program string) {
	const maxReadCount = 4
	for _, pid := range pids[:min(len(pids), maxReadCount)] {
		data, _ := fs.ReadFile(r.root, "proc/"+strconv.Itoa(pid)+"/comm")
		name := strings.TrimSuffix(string(data), "\n")
		if name != "" && !proclist.IsLauncher(name) {
			return name
		}
		program = cmp.Or(program, name)
	}
	return program
}
