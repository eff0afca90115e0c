// Shot runs a terminal program, presses keys, and saves pictures of its screen.
//
//	shot [-size 80x24] [-light] [-font 15] 'STEP STEP ...' PROGRAM [ARGUMENT...]
//
// A step is one of:
//
//	1.5s          wait
//	/regexp/      wait until the screen matches
//	NAME.png      save a picture; several saved under one name are tiled two abreast
//	NAME.gif      film from here to the end
//	text          print the screen
//	size=120x40   resize
//	anything else a key (enter, tab, esc, space, up, ctrl+z, ...) or text to type
package main

import (
	"errors"
	"flag"
	"fmt"
	"image"
	"os"
	"os/exec"
	"strings"
	"time"

	"charm.land/cvt"

	"github.com/tpviz/tpviz/internal/testutil/termtest"
)

const frameInterval = 200 * time.Millisecond

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "shot:", err)
		os.Exit(1)
	}
}

func run() error {
	size := flag.String("size", "80x24", "columns and rows")
	light := flag.Bool("light", false, "use a light background")
	fontSize := flag.Float64("font", 15, "font size in pixels")
	flag.Parse()
	if flag.NArg() < 2 {
		return errors.New("usage: shot [flags] 'STEP STEP ...' PROGRAM [ARGUMENT...]")
	}
	width, height, err := parseSize(*size)
	if err != nil {
		return err
	}
	painter, err := newPainter(*fontSize, *light)
	if err != nil {
		return err
	}
	terminal, err := termtest.Start(exec.Command(flag.Arg(1), flag.Args()[2:]...), width, height, painter.background)
	if err != nil {
		return err
	}
	s := session{terminal: terminal, screenshots: map[string][]screen{}}
	for step := range strings.FieldsSeq(flag.Arg(0)) {
		if err = s.runStep(step); err != nil {
			break
		}
	}
	terminal.Close()
	if err != nil {
		return err
	}
	return s.saveImages(painter) // after the program exits, so that rendering does not compete for its CPU
}

func parseSize(text string) (width, height int, err error) {
	if _, err := fmt.Sscanf(text, "%dx%d", &width, &height); err != nil {
		return 0, 0, fmt.Errorf("size %q is not like 80x24", text)
	}
	return width, height, nil
}

type session struct {
	terminal    *termtest.Terminal
	screenshots map[string][]screen
	gifName     string
	frames      []screen
}

func (s *session) runStep(step string) error {
	delay, parseErr := time.ParseDuration(step)
	switch {
	case parseErr == nil && delay > 0:
		s.wait(delay)
	case len(step) > 2 && step[0] == '/' && strings.HasSuffix(step, "/"):
		_, err := s.terminal.WaitForScreen(step[1:len(step)-1], 20*time.Second)
		return err
	case strings.HasSuffix(step, ".png"):
		s.screenshots[step] = append(s.screenshots[step], s.captureScreen())
	case strings.HasSuffix(step, ".gif"):
		s.gifName = step
	case step == "text":
		fmt.Println(s.terminal.Screen())
	case strings.HasPrefix(step, "size="):
		width, height, err := parseSize(strings.TrimPrefix(step, "size="))
		if err != nil {
			return err
		}
		return s.terminal.Resize(width, height)
	default:
		s.terminal.PressKeys(step)
	}
	return nil
}

func (s *session) wait(delay time.Duration) {
	for ; s.gifName != "" && delay >= frameInterval; delay -= frameInterval {
		time.Sleep(frameInterval)
		s.frames = append(s.frames, s.captureScreen())
	}
	time.Sleep(delay)
}

// captureScreen waits until the output is idle, to avoid capturing a partial frame.
func (s *session) captureScreen() (shot screen) {
	for attempt, written := 0, -1; attempt < 20 && written != s.terminal.WrittenBytes(); attempt++ {
		written = s.terminal.WrittenBytes()
		time.Sleep(4 * time.Millisecond)
	}
	s.terminal.Inspect(func(e *cvt.Emulator) { shot = copyScreen(e) })
	return shot
}

func (s *session) saveImages(p *painter) error {
	paint := func(screens []screen) (images []*image.RGBA) {
		for _, shot := range screens {
			images = append(images, p.paint(shot))
		}
		return images
	}
	for name, screens := range s.screenshots {
		if err := writePNG(name, paint(screens)); err != nil {
			return err
		}
	}
	if len(s.frames) > 0 {
		return writeGIF(s.gifName, paint(s.frames))
	}
	return nil
}
