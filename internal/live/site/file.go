package site

import (
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

const version = 1

// file is a site file as written. docs/reference/site.md explains each key.
type file struct {
	Version    int                `yaml:"version" default:"1"`
	Libvirt    *libvirtKeys       `yaml:"libvirt"`
	Proxmox    *proxmoxKeys       `yaml:"proxmox"`
	VSphere    *vsphereKeys       `yaml:"vsphere"`
	RVTools    string             `yaml:"rvtools"`
	Prometheus *prometheusKeys    `yaml:"prometheus"`
	History    *yamlfile.Duration `yaml:"history"`
	AllHosts   hostKeys           `yaml:"all_hosts"`
	Hosts      []namedHostKeys    `yaml:"hosts"`
	VMs        []vmKeys           `yaml:"vms"`
	Overcommit form.Overcommit    `yaml:"overcommit"`
	Rules      []form.Rule        `yaml:"rules"`
	Sites      []siteKeys         `yaml:"sites"`
	Changes    changesKeys        `yaml:"changes"`
	Webhook    *webhookKeys       `yaml:"webhook"`
	tariffKeys
}

// movesKeys allows the moves that cost more than a live migration, or that nothing running needs.
type movesKeys struct {
	CopyLocalDisks bool `yaml:"copy_local_disks"`
	MoveStopped    bool `yaml:"move_stopped"`
}

type libvirtKeys struct {
	movesKeys
	Hosts []libvirtHost `yaml:"hosts,shorthand"`
	// Tunnelled sends memory through the daemons' own connection.
	Tunnelled bool `yaml:"tunnelled"`
	// TrustedNetwork lets it travel unencrypted.
	TrustedNetwork bool `yaml:"trusted_network"`
	// SharedPaths are folders that every host mounts from the same storage.
	SharedPaths []string `yaml:"shared_paths"`
}

type libvirtHost struct {
	URI        string `yaml:"uri,shorthand"`
	ID         string `yaml:"id"`
	PeerURI    string `yaml:"peer_uri"`
	MigrateURI string `yaml:"migrate_uri"`
}

// serverKeys never hold a secret themselves, so a site file can be shared.
type serverKeys struct {
	URL       string `yaml:"url,shorthand"`
	TokenFile string `yaml:"token_file"`
	CAFile    string `yaml:"ca_file"`
}

type proxmoxKeys struct {
	serverKeys
	movesKeys
	Fingerprint       string `yaml:"fingerprint"`
	RestartContainers bool   `yaml:"restart_containers"`
}

type vsphereKeys struct {
	serverKeys
	Fingerprint string `yaml:"fingerprint"`
}

type prometheusKeys struct {
	serverKeys
	Exporter    string            `yaml:"exporter" enum:"kubernetes,libvirt,proxmox"`
	CPUQuery    string            `yaml:"cpu_query"`
	MemoryQuery string            `yaml:"memory_query"`
	Label       string            `yaml:"label"`
	Step        yamlfile.Duration `yaml:"step" default:"5m"`
}

// hostKeys is what a cluster does not know of its own hosts.
type hostKeys struct {
	form.Host
	// In a command, {host} stands for the host's id.
	SleepCommand []string   `yaml:"sleep_command"`
	WakeCommand  []string   `yaml:"wake_command"`
	WakeOnLAN    *wakeOnLAN `yaml:"wake_on_lan"`
}

type wakeOnLAN struct {
	MAC     string `yaml:"mac,shorthand"`
	Address string `yaml:"address" default:"255.255.255.255:9"`
}

// vmKeys is what a cluster does not know of one of its VMs.
type vmKeys struct {
	ID string `yaml:"id,required"`
	form.Tags
	form.Needs
}

type namedHostKeys struct {
	ID string `yaml:"id,required"`
	hostKeys
}
