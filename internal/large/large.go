// Package large makes slices of many megabytes cheaper to fill and to pass through.
package large

import "unsafe"

// hugePage is the size of one on common processors, in bytes. A slice of fewer than a few gains nothing.
const hugePage = 2 << 20

// Make is make([]T, length, capacity). It asks the system to back a large slice with huge pages,
// of which each spares 511 page faults.
func Make[T any](length, capacity int) []T {
	list := make([]T, length, capacity)
	if size := uintptr(capacity) * unsafe.Sizeof(*new(T)); size >= 4*hugePage {
		preferHugePages(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(list))), size))
	}
	return list
}

// Resized keeps as much of a list as fits a new length. What is added may hold old values.
func Resized[T any](list []T, length int) []T {
	if length > cap(list) {
		list = append(Make[T](0, max(length, cap(list)+cap(list)/4)), list...)
	}
	return list[:length]
}
