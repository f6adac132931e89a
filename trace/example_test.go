package trace_test

import (
	"fmt"
	"log"

	"github.com/tonnage/tonnage/trace"
)

func ExampleRequests() {
	file, _, err := trace.Requests("../examples/bookings.csv", trace.RequestOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range file.Requests[:2] {
		fmt.Println(r.ID, "starts at", file.Clock.Format(r.Start), "and lasts", r.Duration())
	}
	// Output:
	// b01 starts at 2027-03-01T21:00:00+01:00 and lasts 3h0m0s
	// b02 starts at 2027-03-01T15:00:00+01:00 and lasts 1h0m0s
}
