#include "gpu/driver_api.hpp"
#include "memcert/gpu/locations.hpp"

namespace memcert {
namespace {

// A node's one dependency, or none, as the array and count that the vendors take.
class Dependency {
 public:
  explicit Dependency(gpuGraphNode_t after) : node_(native(after)) {}

  [[nodiscard]] const VENDOR(GraphNode_t) * nodes() const { return node_ != nullptr ? &node_ : nullptr; }
  [[nodiscard]] std::size_t count() const { return node_ != nullptr ? 1 : 0; }

 private:
  VENDOR(GraphNode_t) node_;
};

}  // namespace

gpuError_t gpuStreamBeginCapture(gpuStream_t stream, gpuStreamCaptureMode mode) {
  return CALL_VENDOR(VENDOR(StreamBeginCapture)(native(stream), static_cast<VENDOR(StreamCaptureMode)>(mode)));
}

gpuError_t gpuThreadExchangeStreamCaptureMode(gpuStreamCaptureMode* mode) {
  if (mode == nullptr) {
    return CALL_VENDOR(VENDOR(ThreadExchangeStreamCaptureMode)(nullptr));
  }
  auto exchanged = static_cast<VENDOR(StreamCaptureMode)>(*mode);
  const gpuError_t status = CALL_VENDOR(VENDOR(ThreadExchangeStreamCaptureMode)(&exchanged));
  *mode = static_cast<gpuStreamCaptureMode>(exchanged);
  return status;
}

gpuError_t gpuStreamEndCapture(gpuStream_t stream, gpuGraph_t* graph) {
  return CALL_VENDOR(VENDOR(StreamEndCapture)(native(stream), native(graph)));
}

gpuError_t gpuGraphCreate(gpuGraph_t* graph, unsigned flags) {
  return CALL_VENDOR(VENDOR(GraphCreate)(native(graph), flags));
}

gpuError_t gpuGraphDestroy(gpuGraph_t graph) { return CALL_VENDOR(VENDOR(GraphDestroy)(native(graph))); }
gpuError_t gpuGraphDestroyNode(gpuGraphNode_t node) { return CALL_VENDOR(VENDOR(GraphDestroyNode)(native(node))); }

gpuError_t gpuGraphClone(gpuGraph_t* clone, gpuGraph_t graph) {
  return CALL_VENDOR(VENDOR(GraphClone)(native(clone), native(graph)));
}

gpuError_t gpuGraphGetNodes(gpuGraph_t graph, gpuGraphNode_t* nodes, std::size_t* count) {
  return CALL_VENDOR(VENDOR(GraphGetNodes)(native(graph), native(nodes), count));
}

gpuError_t gpuGraphAddChildGraphNode(gpuGraphNode_t* node, gpuGraph_t graph, gpuGraphNode_t after, gpuGraph_t child) {
  const Dependency dependency{after};
  return CALL_VENDOR(VENDOR(GraphAddChildGraphNode)(native(node), native(graph), dependency.nodes(), dependency.count(),
                                                    native(child)));
}

gpuError_t gpuGraphAddMemsetNode(gpuGraphNode_t* node, gpuGraph_t graph, gpuGraphNode_t after, void* pointer,
                                 std::uint8_t value, std::size_t bytes) {
  const Dependency dependency{after};
  VENDOR(MemsetParams) parameters{};
  parameters.dst = pointer;
  parameters.value = value;
  parameters.elementSize = 1;
  parameters.width = bytes;
  parameters.height = 1;
  return CALL_VENDOR(
      VENDOR(GraphAddMemsetNode)(native(node), native(graph), dependency.nodes(), dependency.count(), &parameters));
}

gpuError_t gpuGraphAddMemcpyNode1D(gpuGraphNode_t* node, gpuGraph_t graph, gpuGraphNode_t after, void* to,
                                   const void* from, std::size_t bytes, gpuMemcpyKind kind) {
  const Dependency dependency{after};
  return CALL_VENDOR(VENDOR(GraphAddMemcpyNode1D)(native(node), native(graph), dependency.nodes(), dependency.count(),
                                                  to, from, bytes, native(kind)));
}

gpuError_t gpuGraphAddMemcpyNode(gpuGraphNode_t* node, gpuGraph_t graph, gpuGraphNode_t after, gpuPitchedPtr to,
                                 gpuPitchedPtr from, gpuExtent extent, gpuMemcpyKind kind) {
  const Dependency dependency{after};
  const VENDOR(Memcpy3DParms) parameters = copy_parameters(to, from, extent, kind);
  return CALL_VENDOR(
      VENDOR(GraphAddMemcpyNode)(native(node), native(graph), dependency.nodes(), dependency.count(), &parameters));
}

gpuError_t gpuGraphAddMemcpyNodeToSymbol(gpuGraphNode_t* node, gpuGraph_t graph, gpuGraphNode_t after,
                                         const void* symbol, const void* from, std::size_t bytes, std::size_t offset,
                                         gpuMemcpyKind kind) {
  const Dependency dependency{after};
  return CALL_VENDOR(VENDOR(GraphAddMemcpyNodeToSymbol)(native(node), native(graph), dependency.nodes(),
                                                        dependency.count(), symbol, from, bytes, offset, native(kind)));
}

gpuError_t gpuGraphInstantiateWithFlags(gpuGraphExec_t* executable, gpuGraph_t graph, unsigned long long flags) {
  return CALL_VENDOR(VENDOR(GraphInstantiateWithFlags)(native(executable), native(graph), flags));
}

gpuError_t gpuGraphExecDestroy(gpuGraphExec_t executable) {
  return CALL_VENDOR(VENDOR(GraphExecDestroy)(native(executable)));
}

gpuError_t gpuGraphLaunch(gpuGraphExec_t executable, gpuStream_t stream) {
  return CALL_VENDOR(VENDOR(GraphLaunch)(native(executable), native(stream)));
}

#if HIP_BEFORE(5, 3)
gpuError_t gpuGraphUpload(gpuGraphExec_t, gpuStream_t) { skip_for_absent_api("hipGraphUpload"); }
#else
gpuError_t gpuGraphUpload(gpuGraphExec_t executable, gpuStream_t stream) {
  return CALL_VENDOR(VENDOR(GraphUpload)(native(executable), native(stream)));
}
#endif

#if HIP_BEFORE(6, 2)
gpuError_t gpuGraphInstantiateWithParams(gpuGraphExec_t*, gpuGraph_t, unsigned long long, gpuStream_t) {
  skip_for_absent_api("hipGraphInstantiateWithParams");
}
#else
gpuError_t gpuGraphInstantiateWithParams(gpuGraphExec_t* executable, gpuGraph_t graph, unsigned long long flags,
                                         gpuStream_t upload_stream) {
  VENDOR(GraphInstantiateParams) parameters{};
  parameters.flags = flags;
  parameters.uploadStream = native(upload_stream);
  return CALL_VENDOR(VENDOR(GraphInstantiateWithParams)(native(executable), native(graph), &parameters));
}
#endif

#if HIP_BEFORE(5, 5)

gpuError_t gpuGraphAddMemAllocNodeWithAccess(gpuGraphNode_t*, gpuGraph_t, gpuGraphNode_t, const gpuMemProps&,
                                             std::span<const gpuMemAccessDesc>, std::size_t, void**) {
  skip_for_absent_api("hipGraphAddMemAllocNode");
}

gpuError_t gpuGraphAddMemAllocNode(gpuGraphNode_t*, gpuGraph_t, gpuGraphNode_t, const gpuMemProps&, std::size_t,
                                   void**) {
  skip_for_absent_api("hipGraphAddMemAllocNode");
}

gpuError_t gpuGraphAddMemFreeNode(gpuGraphNode_t*, gpuGraph_t, gpuGraphNode_t, void*) {
  skip_for_absent_api("hipGraphAddMemFreeNode");
}

gpuError_t gpuGraphMemAllocNodeGetParams(gpuGraphNode_t, gpuMemProps&, std::size_t&, void*&) {
  skip_for_absent_api("hipGraphMemAllocNodeGetParams");
}

gpuError_t gpuGraphMemFreeNodeGetParams(gpuGraphNode_t, void**) { skip_for_absent_api("hipGraphMemFreeNodeGetParams"); }

gpuError_t gpuDeviceGraphMemTrim(int) { skip_for_absent_api("hipDeviceGraphMemTrim"); }

gpuError_t gpuDeviceGetGraphMemAttribute(int, gpuGraphMemAttributeType, std::uint64_t*) {
  skip_for_absent_api("hipDeviceGetGraphMemAttribute");
}

gpuError_t gpuDeviceSetGraphMemAttribute(int, gpuGraphMemAttributeType, std::uint64_t*) {
  skip_for_absent_api("hipDeviceSetGraphMemAttribute");
}

#else

namespace {

// The vendors list the counters in the same order, from different first numbers.
VENDOR(GraphMemAttributeType) native_counter(gpuGraphMemAttributeType attribute) {
  return static_cast<VENDOR(GraphMemAttributeType)>(attribute - gpuGraphMemAttrUsedMemCurrent +
                                                    static_cast<int>(VENDOR(GraphMemAttrUsedMemCurrent)));
}

gpuError_t add_allocation_node(gpuGraphNode_t* node, gpuGraph_t graph, gpuGraphNode_t after,
                               const gpuMemProps& properties, std::span<const gpuMemAccessDesc> list, std::size_t bytes,
                               void** pointer) {
  const Dependency dependency{after};
  VENDOR(MemAllocNodeParams) parameters{};
  parameters.poolProps = pool_properties(properties);
  parameters.accessDescs = reinterpret_cast<const VENDOR(MemAccessDesc)*>(list.data());
  parameters.accessDescCount = list.size();
  parameters.bytesize = bytes;
  const auto status = static_cast<gpuError_t>(TWIN(GraphAddMemAllocNode, cuGraphAddMemAllocNode)(
      native(node), native(graph), dependency.nodes(), dependency.count(), &parameters));
  if (status == gpuSuccess && pointer != nullptr) {
    *pointer = parameters.dptr;
  }
  return status;
}

}  // namespace

gpuError_t gpuGraphAddMemAllocNode(gpuGraphNode_t* node, gpuGraph_t graph, gpuGraphNode_t after,
                                   const gpuMemProps& properties, std::size_t bytes, void** pointer) {
  return CALL_VENDOR(add_allocation_node(node, graph, after, properties, {}, bytes, pointer));
}

gpuError_t gpuGraphAddMemAllocNodeWithAccess(gpuGraphNode_t* node, gpuGraph_t graph, gpuGraphNode_t after,
                                             const gpuMemProps& properties, std::span<const gpuMemAccessDesc> list,
                                             std::size_t bytes, void** pointer) {
  return CALL_VENDOR(add_allocation_node(node, graph, after, properties, list, bytes, pointer));
}

gpuError_t gpuGraphAddMemFreeNode(gpuGraphNode_t* node, gpuGraph_t graph, gpuGraphNode_t after, void* pointer) {
  const Dependency dependency{after};
  return CALL_VENDOR(TWIN(GraphAddMemFreeNode, cuGraphAddMemFreeNode)(native(node), native(graph), dependency.nodes(),
                                                                      dependency.count(), pointer));
}

gpuError_t gpuGraphMemAllocNodeGetParams(gpuGraphNode_t node, gpuMemProps& properties, std::size_t& bytes,
                                         void*& pointer) {
  VENDOR(MemAllocNodeParams) found{};
  const gpuError_t status =
      CALL_VENDOR(TWIN(GraphMemAllocNodeGetParams, cuGraphMemAllocNodeGetParams)(native(node), &found));
  properties = {.device = found.poolProps.location.id,
                .allocType = static_cast<gpuMemAllocationType>(found.poolProps.allocType),
                .locationType = static_cast<gpuMemLocationType>(found.poolProps.location.type)};
  bytes = found.bytesize;
  pointer = found.dptr;
  return status;
}

gpuError_t gpuGraphMemFreeNodeGetParams(gpuGraphNode_t node, void** pointer) {
  return CALL_VENDOR(TWIN(GraphMemFreeNodeGetParams, cuGraphMemFreeNodeGetParams)(native(node), pointer));
}

gpuError_t gpuDeviceGraphMemTrim(int device) {
  return CALL_VENDOR(TWIN(DeviceGraphMemTrim, cuDeviceGraphMemTrim)(device));
}

gpuError_t gpuDeviceGetGraphMemAttribute(int device, gpuGraphMemAttributeType attribute, std::uint64_t* value) {
  return CALL_VENDOR(
      TWIN(DeviceGetGraphMemAttribute, cuDeviceGetGraphMemAttribute)(device, native_counter(attribute), value));
}

gpuError_t gpuDeviceSetGraphMemAttribute(int device, gpuGraphMemAttributeType attribute, std::uint64_t* value) {
  return CALL_VENDOR(
      TWIN(DeviceSetGraphMemAttribute, cuDeviceSetGraphMemAttribute)(device, native_counter(attribute), value));
}

#endif

}  // namespace memcert
