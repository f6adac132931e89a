package units

// GCD returns the largest unit that divides two amounts, whatever their signs.
func GCD[T ~int64](a, b T) T {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}
