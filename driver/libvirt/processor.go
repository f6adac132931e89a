package libvirt

import (
	"slices"
	"strings"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

// processor is the virtual hardware that a guest runs on.
type processor struct {
	hypervisor, arch, machine string
	// model and definition describe a named CPU model. libvirt turns host-model into
	// one as the guest starts.
	model, definition string
	// hostCPU is set if the guest sees its host's own CPU, so that only the same will do.
	hostCPU string
}

func processorOf(g *guest, host *survey) (processor, error) {
	p := processor{hypervisor: g.Type}
	if g.OS != nil && g.OS.Type != nil {
		p.arch, p.machine = g.OS.Type.Arch, g.OS.Type.Machine
	}
	var err error
	switch cpu := g.CPU; {
	case cpu == nil:
	case cpu.Mode != "" && cpu.Mode != "custom":
		p.hostCPU = host.cpuSignature()
	case cpu.Model != nil:
		p.model = cpu.Model.Value
		bare := libvirtxml.DomainCPU{Mode: "custom", Match: "exact", Model: cpu.Model, Vendor: cpu.Vendor, Features: cpu.Features}
		p.definition, err = bare.Marshal()
	}
	return p, err
}

func (s *survey) cpuSignature() string {
	cpu := s.capabilities.Host.CPU
	if cpu == nil {
		return "unknown CPU of " + s.capabilities.Host.UUID
	}
	var features []string
	for _, feature := range cpu.FeatureFlags {
		features = append(features, feature.Name)
	}
	slices.Sort(features)
	return strings.Join(append([]string{cpu.Arch, cpu.Vendor, cpu.Model}, features...), " ")
}

const sameCPU = "the same CPU as its host"

// lacks returns what of p the host cannot provide, or "".
func (s *survey) lacks(conn *virt.Libvirt, p processor) (string, error) {
	switch {
	case !s.hasMachine(p):
		return "machine " + p.machine + " on " + p.hypervisor, nil
	case p.hostCPU != "" && p.hostCPU != s.cpuSignature():
		return sameCPU, nil
	case p.definition == "":
		return "", nil
	}
	result, err := conn.ConnectCompareHypervisorCPU(nil, virt.OptString{p.arch}, virt.OptString{p.machine},
		virt.OptString{p.hypervisor}, p.definition, 0)
	if lost(err) {
		return "", err
	}
	if err != nil || virt.CPUCompareResult(result) < virt.CPUCompareIdentical {
		return "CPU model " + p.model, nil
	}
	return "", nil
}

func (s *survey) hasMachine(p processor) bool {
	for _, kind := range s.capabilities.Guests {
		for _, domain := range kind.Arch.Domains {
			if kind.Arch.Name == p.arch && domain.Type == p.hypervisor &&
				slices.ContainsFunc(slices.Concat(kind.Arch.Machines, domain.Machines), func(m libvirtxml.CapsGuestMachine) bool {
					return m.Name == p.machine
				}) {
				return true
			}
		}
	}
	return false
}
