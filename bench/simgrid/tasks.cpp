// Runs a CSV of tasks (id,submit,length,cpu, sorted by submit) on SimGrid and
// prints the results under the JSON keys that tonnage uses.
//
//     tasks FILE time|space VMS CORES MIPS
//
// Each VM is a SimGrid host, and each running task an actor. Task i goes to VM
// i modulo VMS. SimGrid shares the cores in time; the queue for sharing in space
// is this program's.
#include <simgrid/s4u.hpp>

#include <algorithm>
#include <cstdio>
#include <list>
#include <string>
#include <vector>

namespace s4u = simgrid::s4u;

namespace {

struct Task {
  double submit;
  double length; // for each core
  int cores;
};

struct VM {
  s4u::Host* host;
  int free_cores;
  std::list<Task> queue;
};

bool space_shared = false;
long finished     = 0;
double total_flow = 0;
double makespan   = 0;

void start_what_fits(VM& vm);

void start(VM& vm, Task task)
{
  s4u::Actor::create("task", vm.host, [&vm, task] {
    s4u::this_actor::thread_execute(vm.host, task.length, task.cores);
    makespan = s4u::Engine::get_clock();
    total_flow += makespan - task.submit;
    finished++;
    if (space_shared) {
      vm.free_cores += task.cores;
      start_what_fits(vm);
    }
  });
}

void start_what_fits(VM& vm)
{
  // Starting an actor lets others run, so the queue is settled before any starts.
  std::vector<Task> starting;
  for (auto task = vm.queue.begin(); task != vm.queue.end() && vm.free_cores > 0;) {
    if (task->cores > vm.free_cores) {
      ++task;
      continue;
    }
    vm.free_cores -= task->cores;
    starting.push_back(*task);
    task = vm.queue.erase(task);
  }
  for (const Task& task : starting)
    start(vm, task);
}

void submit_all(std::FILE* file, std::vector<VM>& vms)
{
  Task task;
  for (size_t i = 0; std::fscanf(file, "%*[^,],%lf,%lf,%d\n", &task.submit, &task.length, &task.cores) == 3; i++) {
    s4u::this_actor::sleep_until(task.submit);
    VM& vm = vms[i % vms.size()];
    if (not space_shared) {
      start(vm, task);
      continue;
    }
    // A finish at this same instant comes first. It matters only to a queue.
    if (not vm.queue.empty())
      s4u::this_actor::yield();
    vm.queue.push_back(task);
    start_what_fits(vm);
  }
}

} // namespace

int main(int argc, char** argv)
{
  s4u::Engine engine(&argc, argv);
  // Small stacks without guard pages make an actor far cheaper to start.
  s4u::Engine::set_config("contexts/stack-size:64");
  s4u::Engine::set_config("contexts/guard-size:0");
  if (argc != 6) {
    std::fprintf(stderr, "usage: %s FILE time|space VMS CORES MIPS\n", argv[0]);
    return 2;
  }
  std::FILE* file = std::fopen(argv[1], "r");
  if (file == nullptr || std::fscanf(file, "%*[^\n]\n") == EOF) {
    std::fprintf(stderr, "cannot read %s\n", argv[1]);
    return 2;
  }
  space_shared    = std::string(argv[2]) == "space";
  const int cores = std::stoi(argv[4]);

  auto* zone = s4u::create_empty_zone("fleet");
  std::vector<VM> vms;
  for (int i = 0; i < std::stoi(argv[3]); i++) {
    auto* host = zone->create_host("vm-" + std::to_string(i), std::stod(argv[5]))->set_core_count(cores)->seal();
    vms.push_back({host, cores, {}});
  }
  zone->seal();

  s4u::Actor::create("submit", vms.at(0).host, [file, &vms] { submit_all(file, vms); });
  engine.run();
  if (not std::feof(file)) {
    std::fprintf(stderr, "%s has a row that is not id,submit,length,cpu\n", argv[1]);
    return 2;
  }
  std::printf("{\"tasks_finished\": %ld, \"makespan\": %.9f, \"mean_flow\": %.9f}\n", finished, makespan,
              total_flow / std::max(finished, 1L));
}
