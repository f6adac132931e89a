package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/report/page"
)

// figuresFlag refuses what cannot be a folder before the command spends any time.
type figuresFlag string

func (f *figuresFlag) String() string { return string(*f) }
func (*figuresFlag) Type() string     { return "folder" }

func (f *figuresFlag) Set(path string) error {
	if info, err := os.Stat(path); path == "" || err == nil && !info.IsDir() || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.New("expected a folder")
	}
	*f = figuresFlag(path)
	return nil
}

type widthFlag float64

func (w *widthFlag) String() string { return fmt.Sprint(float64(*w)) }
func (*widthFlag) Type() string     { return "inches" }

func (w *widthFlag) Set(text string) error {
	inches, err := strconv.ParseFloat(strings.TrimSuffix(text, "in"), 64)
	if err != nil || !(inches >= page.MinWidth && inches <= page.MaxWidth) {
		return fmt.Errorf("expected inches from %g to %g", page.MinWidth, page.MaxWidth)
	}
	*w = widthFlag(inches)
	return nil
}

func (o output) saveFigures(cmd *cobra.Command) error {
	if o.page == nil || flagText(cmd, "figures") == "" {
		return nil
	}
	inches := *cmd.Flag("figure-width").Value.(*widthFlag)
	if err := report.SaveFigures(o.page(), flagText(cmd, "figures"), float64(inches), o.partial); err != nil {
		return fmt.Errorf("--figures: %w", err)
	}
	return nil
}
