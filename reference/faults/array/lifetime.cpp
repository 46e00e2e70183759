// Faults in an array's end, and in its accounting.

#include "runtime/fault.hpp"

namespace memcert::reference {
namespace {

class FreeWipesNextArray : public Arrays {
 public:
  void destroy_array(const Array& array) override {
    const Address address = array.storage->address;
    Arrays::destroy_array(array);
    if (const AllocationPtr next = mapped().find(address + granule); next && next->kind == Kind::array) {
      address_space().scrub(*next, 0, 64);
    }
  }
};

const RegisterFault<FreeWipesNextArray> free_wipes_next_array{{
    .name = "array.free-wipes-next-array",
    .description = "The clearing of a freed array runs on into the one after it",
    .hooks = {HOOK(Arrays, destroy_array)},
}};

// Keeps the memory of some arrays until the process ends.
class KeepsArrayMemory : public AddressSpace {
 public:
  void release(const AllocationPtr& allocation) override {
    if (allocation->kind == Kind::array && keeps(*allocation)) {
      kept_.push_back(allocation->backing);
    }
    AddressSpace::release(allocation);
  }

 private:
  [[nodiscard]] virtual bool keeps(const Allocation& storage) = 0;

  std::vector<std::shared_ptr<Backing>> kept_;
};

class DriverDestroyKeeps : public KeepsArrayMemory {
  bool keeps(const Allocation& /*storage*/) override {
    const char* const call = this_thread().driver_call.name;
    return call != nullptr && std::string_view{call} == "cuArrayDestroy";
  }
};

const RegisterFault<DriverDestroyKeeps> driver_destroy_keeps{{
    .name = "array.driver-destroy-keeps-memory",
    .description = "The driver API's call destroys an array's handle and keeps its memory",
    .hooks = {HOOK(Arrays, destroy_array)},
}};

class AsyncCopyKeepsArray : public Arrays {
 public:
  void copy_array(Stream& stream, ArrayCopy copy, Form form) override {
    Arrays::copy_array(stream, copy, form);
    if (form == Form::asynchronous && copy.to.array != nullptr) {
      kept_.push_back(copy.to.array->storage->backing);
    }
  }

 private:
  std::vector<std::shared_ptr<Backing>> kept_;
};

const RegisterFault<AsyncCopyKeepsArray> async_copy_keeps_array{{
    .name = "array.asynchronous-copy-keeps-memory",
    .description = "An asynchronous copy into an array takes a reference on its memory that nothing drops",
    .hooks = {HOOK(Arrays, copy_array)},
}};

class LevelKeepsMipmap : public Arrays {
 public:
  ArrayId part_of_array(const Array& array, unsigned index) override {
    kept_.push_back(array.storage->backing);
    return Arrays::part_of_array(array, index);
  }

 private:
  std::vector<std::shared_ptr<Backing>> kept_;
};

const RegisterFault<LevelKeepsMipmap> level_keeps_mipmap{{
    .name = "array.level-keeps-memory",
    .description = "A level's handle holds a reference on its mipmapped array that nothing drops",
    .hooks = {HOOK(Arrays, part_of_array)},
}};

class ResetKeepsArrays : public KeepsArrayMemory, public Devices {
 public:
  void reset_device() override {
    resetting_ = true;
    Devices::reset_device();
    resetting_ = false;
  }

 private:
  bool keeps(const Allocation& /*storage*/) override { return resetting_; }

  bool resetting_ = false;
};

const RegisterFault<ResetKeepsArrays> reset_keeps_arrays{{
    .name = "array.reset-keeps-memory",
    .description = "A reset releases only the memory that has an address, and so no array",
    .hooks = {HOOK(Arrays, create_array)},
}};

class ContextKeepsArrays : public KeepsArrayMemory {
  bool keeps(const Allocation& storage) override { return storage.context != ContextId::null; }
};

const RegisterFault<ContextKeepsArrays> context_keeps_arrays{{
    .name = "array.created-context-keeps-memory",
    .description = "The arrays of a context that the program created never give their memory back",
    .hooks = {HOOK(Contexts, create_context)},
}};

}  // namespace
}  // namespace memcert::reference
