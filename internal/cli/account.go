package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/live/users"
	"github.com/tonnage/tonnage/internal/report"
)

func newLog() *cobra.Command {
	cmd := command("log [SOURCE]", "Show who changed a cluster, when, why, and how it ended",
		`  tonnage log site.yaml --since 7d --vm 101
  tonnage log --state /var/lib/tonnage --out audit.csv`)
	cmd.Long = cmd.Short + ".\nIt prints the latest entries, or with --json all that are selected.\n\n" + sourceHelp()
	var o app.LogOptions
	flags := cmd.Flags()
	addSourceFlags(cmd, &o.Source, &o.State)
	since := flags.String("since", "", "only entries from this `date` on, or from this long ago, such as 7d")
	until := flags.String("until", "", "only entries up to this `date`, or up to this long ago")
	flags.StringVar(&o.Host, "host", "", "only entries of the host with this `id`")
	flags.StringVar(&o.VM, "vm", "", "only entries of the VM with this `id`")
	flags.StringVar(&o.Text, "find", "", "only entries with all these `words`, such as a person's name, a plan's id or an outcome")
	last := flags.Int("last", 50, "print this `number` of entries as a table")
	addFileFlag(cmd, "out", "write all the selected entries to this `file`, as CSV, or as JSON lines if it ends in .jsonl")
	addJSONFlag(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *last < 1 {
			return fault.Inputf("--last must be above 0")
		}
		return o.SetSpan(*since, *until, time.Now())
	}
	return performs(cmd, app.FindLog, &o, func(l *app.AuditLog) output {
		ctx, export := cmd.Context(), audit.WriteCSV
		if strings.HasSuffix(strings.ToLower(flagText(cmd, "out")), ".jsonl") {
			export = audit.WriteJSON
		}
		return output{
			text: func(w io.Writer) error {
				page, err := audit.Latest(ctx, l.Folder, l.Filter, 0, *last)
				if err != nil {
					return err
				}
				return report.AuditTable(page, l.Folder).Write(w)
			},
			json: func(w io.Writer) error { return writeEntries(ctx, w, l) },
			file: func(w io.Writer) error { return export(ctx, w, l.Folder, l.Filter) },
		}
	}, &o.Source.Name)
}

// writeEntries writes one JSON object without holding the whole log.
func writeEntries(ctx context.Context, w io.Writer, l *app.AuditLog) error {
	out, separator := bufio.NewWriter(w), ""
	fmt.Fprintln(out, `{"version": 1, "entries": [`)
	err := audit.Each(ctx, l.Folder, l.Filter, func(e audit.Entry) error {
		fmt.Fprint(out, separator)
		separator = ","
		return report.JSON(out, e)
	})
	if err == nil {
		fmt.Fprintln(out, "]}")
	}
	return errors.Join(err, out.Flush())
}

func newUser() *cobra.Command {
	cmd := command("user [NAME] --users FILE", "List, add or remove those who may log in to the console",
		`  tonnage user on-call --role approver --users users.yaml
  tonnage user --users users.yaml`)
	cmd.Long = cmd.Short + `.

With a NAME it prints a new token, this once, and any earlier one of that user lapses.
A console that runs sees the change at once.`
	role, flags := "", cmd.Flags()
	path := flags.String("users", "", "the `file` of users, which is made if need be")
	flags.Var(choice(&role, "role", users.Viewer, users.Approver), "role", "viewer or approver (default the one that the user has, or viewer)")
	remove := flags.Bool("remove", false, "take the user out")
	markExclusive(cmd, "remove", "role")
	cobra.CheckErr(cmd.MarkFlagRequired("users"))
	addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case len(args) == 0 && (*remove || flags.Changed("role")):
			return fault.Inputf("NAME is missing")
		case *remove:
			err = users.Remove(*path, args[0])
		case len(args) > 0:
			role = cmp.Or(role, users.RoleOf(*path, args[0]))
			token, err := users.Set(*path, args[0], role)
			if err != nil {
				return err
			}
			newTerminal(cmd).Note(fmt.Sprintf("this is the token of the %s %s; it is not kept, so pass it on now", role, args[0]))
			return output{text: asText(func() report.Table { return report.Table{Title: token} }), json: asJSON(map[string]string{"name": args[0], "role": role, "token": token})}.write(cmd)
		}
		if err != nil {
			return err
		}
		all, err := users.Read(*path)
		if err != nil {
			return err
		}
		table := report.Table{Title: report.NumberOf(len(all), "user") + " may log in.", Header: []string{"Name", "Role"}}
		for _, u := range all {
			table.Rows = append(table.Rows, []string{u.Name, u.Role})
		}
		return output{text: table.Write, json: asJSON(map[string]any{"users": append([]users.User{}, all...)})}.write(cmd)
	}
	return cmd
}
