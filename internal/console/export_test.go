package console

// API leads the paths of the JSON calls.
const API = api

// Routes returns the parameters or fields of each call that needs a login, by its method and path.
func Routes() map[string][]string {
	all := map[string][]string{}
	for _, r := range new(Server).routes(nil) {
		all[r.pattern] = r.takes
	}
	return all
}
