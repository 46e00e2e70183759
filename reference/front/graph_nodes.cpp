// Building graphs by hand.

#include "driver/graph_edges.hpp"
#include "front/memory_access.hpp"

namespace memcert::reference::front {
namespace {

Graph& graph_of(API(Graph_t) graph) { return graphs().graph(GraphId{address_of(graph)}); }

// The arguments with which every call that adds a node begins.
struct NewNode {
  API(GraphNode_t) * result;
  API(Graph_t) graph;
  const API(GraphNode_t) * dependencies;
  std::size_t dependency_count;
};

// `add` takes the runtime, the graph and the dependencies, and returns the node.
template <EntryName Name, class Add>
Code add_node(const NewNode& node, Add add) {
  return call<Name>([&] {
    auto& result = out(node.result);
    NodeIds after;
    for (API(GraphNode_t) dependency : list_of(node.dependencies, node.dependency_count)) {
      after.push_back(NodeId{address_of(dependency)});
    }
    result = handle_of<API(GraphNode_t)>(add(graph_of(node.graph), after));
  });
}

// `make` takes the runtime, and returns checked work.
template <EntryName Name, class Make>
Code add_work(const NewNode& node, Make make) {
  return add_node<Name>(
      node, [&](Graph& graph, const NodeIds& after) { return graphs().add_node(graph, Work{make()}, after); });
}

void add_dependencies(API(Graph_t) graph, const API(GraphNode_t) * from, const API(GraphNode_t) * to,
                      std::size_t count) {
  const auto sources = list_of(from, count);
  const auto targets = list_of(to, count);
  std::vector<Edge> edges;
  for (std::size_t index = 0; index < count; ++index) {
    edges.push_back({NodeId{address_of(sources[index])}, NodeId{address_of(targets[index])}});
  }
  add_edges(graph_of(graph), edges);
}

Fill fill_of(const API(MemsetParams) & parameters) {
  const std::size_t element = parameters.elementSize;
  require(element == 1 || element == 2 || element == 4);
  require(parameters.width > 0 && parameters.width <= largest_request && parameters.height > 0);
  require(address_of(parameters.dst) % element == 0);
  const std::size_t width = parameters.width * element;
  const std::size_t pitch = parameters.height > 1 ? parameters.pitch : width;
  require(pitch >= width);
  return {.to = {address_of(parameters.dst), pitch, 0},
          .box = {width, parameters.height, 1},
          .value = parameters.value,
          .element_size = element};
}

#if MEMCERT_HAS_GRAPH_MEMORY
AccessRights rights_of(const API(MemAllocNodeParams) & parameters) {
  AccessRights rights{};
  for (const API(MemAccessDesc) & access : list_of(parameters.accessDescs, parameters.accessDescCount)) {
    const int device = device_at(access.location);
    require(device >= 0 && device < devices().device_count() && access.flags == API(MemAccessFlagsProtReadWrite));
    rights.at(device) = Protection::read_write;
  }
  return rights;
}
#endif

}  // namespace

extern "C" {

Code API(GraphCreate)(API(Graph_t) * graph, unsigned flags) {
  return call<"GraphCreate">([&] {
    auto& result = out(graph);
    require(flags == 0);
    result = handle_of<API(Graph_t)>(graphs().create_graph());
  });
}

Code API(GraphDestroy)(API(Graph_t) graph) {
  return call<"GraphDestroy">([&] { graphs().destroy_graph(graph_of(graph)); });
}

Code API(GraphClone)(API(Graph_t) * clone, API(Graph_t) original) {
  return call<"GraphClone">([&] {
    auto& result = out(clone);
    result = handle_of<API(Graph_t)>(graphs().clone_graph(graph_of(original)));
  });
}

Code API(GraphGetNodes)(API(Graph_t) graph, API(GraphNode_t) * nodes, std::size_t* node_count) {
  return call<"GraphGetNodes">([&] {
    auto& count = out(node_count);
    const NodeIds ids = graphs().graph_nodes(graph_of(graph));
    for (std::size_t index = 0; nodes != nullptr && index < count; ++index) {
      nodes[index] = index < ids.size() ? handle_of<API(GraphNode_t)>(ids[index]) : nullptr;
    }
    count = nodes != nullptr ? std::min(count, ids.size()) : ids.size();
  });
}

Code API(GraphDestroyNode)(API(GraphNode_t) node) {
  return call<"GraphDestroyNode">([&] {
    const NodeId id{address_of(node)};
    graphs().destroy_node(graphs().graph_with(id), id);
  });
}

#if defined(CUDART_VERSION) && CUDART_VERSION >= 13000
Code cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                              const cudaGraphEdgeData* kinds, std::size_t count) {
  return call<"GraphAddDependencies">([&] {
    for (const cudaGraphEdgeData& kind : list_of(kinds, kinds != nullptr ? count : 0)) {
      if (kind.from_port != 0 || kind.to_port != 0 || kind.type != 0) {
        refuse(Status::not_supported, "programmatic dependencies are not modelled");
      }
    }
    add_dependencies(graph, from, to, count);
  });
}
#else
Code API(GraphAddDependencies)(API(Graph_t) graph, const API(GraphNode_t) * from, const API(GraphNode_t) * to,
                               std::size_t count) {
  return call<"GraphAddDependencies">([&] { add_dependencies(graph, from, to, count); });
}
#endif

Code API(GraphAddEmptyNode)(API(GraphNode_t) * node, API(Graph_t) graph, const API(GraphNode_t) * dependencies,
                            std::size_t dependency_count) {
  return add_work<"GraphAddEmptyNode">({node, graph, dependencies, dependency_count}, [] { return Action{}; });
}

Code API(GraphAddKernelNode)(API(GraphNode_t) * node, API(Graph_t) graph, const API(GraphNode_t) * dependencies,
                             std::size_t dependency_count, const API(KernelNodeParams) * parameters) {
  return add_work<"GraphAddKernelNode">({node, graph, dependencies, dependency_count}, [&] {
    require(parameters != nullptr);
    if (parameters->extra != nullptr) {
      refuse(Status::not_supported, "a kernel node's arguments must be in kernelParams");
    }
    return symbols().prepare_launch(parameters->func,
                                    shape_of(parameters->gridDim, parameters->blockDim, parameters->sharedMemBytes),
                                    parameters->kernelParams);
  });
}

Code API(GraphAddHostNode)(API(GraphNode_t) * node, API(Graph_t) graph, const API(GraphNode_t) * dependencies,
                           std::size_t dependency_count, const API(HostNodeParams) * parameters) {
  return add_work<"GraphAddHostNode">({node, graph, dependencies, dependency_count}, [&] {
    require(parameters != nullptr && parameters->fn != nullptr);
    return HostCall{[host = *parameters](Status) { host.fn(host.userData); }};
  });
}

Code API(GraphAddMemsetNode)(API(GraphNode_t) * node, API(Graph_t) graph, const API(GraphNode_t) * dependencies,
                             std::size_t dependency_count, const API(MemsetParams) * parameters) {
  return add_work<"GraphAddMemsetNode">({node, graph, dependencies, dependency_count}, [&] {
    require(parameters != nullptr);
    const Fill fill = fill_of(*parameters);
    transfers().check_fill(fill);
    return fill;
  });
}

Code API(GraphAddMemcpyNode)(API(GraphNode_t) * node, API(Graph_t) graph, const API(GraphNode_t) * dependencies,
                             std::size_t dependency_count, const API(Memcpy3DParms) * parameters) {
  return add_work<"GraphAddMemcpyNode">({node, graph, dependencies, dependency_count}, [&] {
    require(parameters != nullptr);
    const Copy copy = copy_of(*parameters);
    require(!copy.box.empty());
    return transfers().check_copy(copy, direction_of(parameters->kind));
  });
}

Code API(GraphAddMemcpyNode1D)(API(GraphNode_t) * node, API(Graph_t) graph, const API(GraphNode_t) * dependencies,
                               std::size_t dependency_count, void* to, const void* from, std::size_t count,
                               API(MemcpyKind) kind) {
  return add_work<"GraphAddMemcpyNode1D">({node, graph, dependencies, dependency_count}, [&] {
    require(count > 0);
    return transfers().check_copy({.to = {address_of(to)}, .from = {address_of(from)}, .box = {count}},
                                  direction_of(kind));
  });
}

Code API(GraphAddMemcpyNodeToSymbol)(API(GraphNode_t) * node, API(Graph_t) graph, const API(GraphNode_t) * dependencies,
                                     std::size_t dependency_count, const void* symbol, const void* from,
                                     std::size_t count, std::size_t offset, API(MemcpyKind) kind) {
  return add_work<"GraphAddMemcpyNodeToSymbol">({node, graph, dependencies, dependency_count}, [&] {
    const Address to = address_in_variable(symbol, offset, count);
    require(count > 0);
    require(kind == API(MemcpyDefault) || to_device(direction_of(kind)), Status::invalid_direction);
    return transfers().check_copy({.to = {to}, .from = {address_of(from)}, .box = {count}}, direction_of(kind));
  });
}

Code API(GraphAddChildGraphNode)(API(GraphNode_t) * node, API(Graph_t) graph, const API(GraphNode_t) * dependencies,
                                 std::size_t dependency_count, API(Graph_t) child) {
  return add_node<"GraphAddChildGraphNode">(
      {node, graph, dependencies, dependency_count},
      [&](Graph& parent, const NodeIds& after) { return graphs().add_child_node(parent, graph_of(child), after); });
}

#if MEMCERT_HAS_GRAPH_MEMORY
Code API(GraphAddMemAllocNode)(API(GraphNode_t) * node, API(Graph_t) graph, const API(GraphNode_t) * dependencies,
                               std::size_t dependency_count, API(MemAllocNodeParams) * request) {
  const auto add = [&](Graph& owner, const NodeIds& after) {
    auto& parameters = out(request);
    require(parameters.poolProps.allocType == API(MemAllocationTypePinned));
    require(!is_shareable(parameters.poolProps.handleTypes), Status::not_supported);
    const AllocationNode added = graphs().add_allocation_node(owner, device_at(parameters.poolProps.location),
                                                              parameters.bytesize, rights_of(parameters), after);
    parameters.dptr = pointer_to(added.address);
    return added.node;
  };
  return add_node<"GraphAddMemAllocNode">({node, graph, dependencies, dependency_count}, add);
}

Code API(GraphAddMemFreeNode)(API(GraphNode_t) * node, API(Graph_t) graph, const API(GraphNode_t) * dependencies,
                              std::size_t dependency_count, void* pointer) {
  const auto add = [&](Graph& owner, const NodeIds& after) {
    return graphs().add_free_node(owner, address_of(pointer), after);
  };
  return add_node<"GraphAddMemFreeNode">({node, graph, dependencies, dependency_count}, add);
}

// The access descriptors are not kept.
Code API(GraphMemAllocNodeGetParams)(API(GraphNode_t) node, API(MemAllocNodeParams) * parameters) {
  return call<"GraphMemAllocNodeGetParams">([&] {
    auto& result = out(parameters);
    const Allocation& block = graphs().block_of_node(NodeId{address_of(node)}, true);
    result = {};
    result.poolProps.allocType = API(MemAllocationTypePinned);
    result.poolProps.location.type = API(MemLocationTypeDevice);
    result.poolProps.location.id = block.device;
    result.bytesize = block.size;
    result.dptr = pointer_to(block.address);
  });
}

Code API(GraphMemFreeNodeGetParams)(API(GraphNode_t) node, void* pointer) {
  return call<"GraphMemFreeNodeGetParams">([&] {
    out(static_cast<void**>(pointer)) = pointer_to(graphs().block_of_node(NodeId{address_of(node)}, false).address);
  });
}
#endif

}  // extern "C"
}  // namespace memcert::reference::front
