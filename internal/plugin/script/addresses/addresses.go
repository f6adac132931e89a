// Package addresses keeps Starlark from reserving 4 GiB of address space, as it does when
// a program starts, where ulimit -v leaves little. Scripts then count a little slower.
//
// Go starts packages in order of path as soon as their imports allow. This one precedes
// go.starlark.net/starlark, so long as it imports nothing that Starlark does not.
package addresses

// Restore undoes what this package did at the start. Call it once Starlark has started.
var Restore = func() {}
