package examples_test

import (
	"fmt"
	"io/fs"

	"github.com/tonnage/tonnage/examples"
)

func ExampleFiles() {
	fmt.Println(fs.Glob(examples.Files(), "day-*"))
	// Output: [day-night.yaml] <nil>
}
