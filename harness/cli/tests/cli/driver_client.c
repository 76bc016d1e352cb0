// Calls the driver API as its manual declares it, and checks each status code.
#include <stdio.h>
#include <string.h>

typedef unsigned long long Address;
typedef void *Handle;
int cuInit(unsigned), cuDeviceGet(int *, int), cuDeviceGetName(char *, int, int);
int cuDeviceGetAttribute(int *, int, int), cuCtxCreate_v2(Handle *, unsigned, int), cuCtxSynchronize(void);
int cuModuleLoadDataEx(Handle *, const void *, unsigned, int *, void **), cuModuleUnload(Handle);
int cuModuleGetFunction(Handle *, Handle, const char *), cuGetErrorName(int, const char **);
int cuModuleGetGlobal_v2(Address *, size_t *, Handle, const char *), cuMemGetInfo_v2(size_t *, size_t *);
int cuMemAlloc_v2(Address *, size_t), cuMemFree_v2(Address), cuMemsetD32_v2(Address, unsigned, size_t);
int cuMemcpyDtoH_v2(void *, Address, size_t), cuMemcpyHtoD_v2(Address, const void *, size_t);
int cuMemcpyDtoD_v2(Address, Address, size_t), cuStreamCreate(Handle *, unsigned), cuStreamSynchronize(Handle);
int cuGetProcAddress_v2(const char *, void **, int, Address, int *);
int cuLaunchKernel(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void **, void **);

#define IS(value, call) \
  do { long long got = (call); if (got != (value)) { printf("%s is %lld\n", #call, got); return 1; } } while (0)

static const char PTX[] =
    ".version 8.7\n.target sm_90\n.address_size 64\n"
    ".global .u32 step = 2;\n"
    ".visible .entry count(.param .u32 slot, .param .u64 out) {\n"
    ".reg .b32 %n, %x;\n"
    ".reg .b64 %p, %o;\n"
    "ld.param.u32 %n, [slot];\n"
    "ld.param.u64 %p, [out];\n"
    "mul.wide.u32 %o, %n, 4;\n"
    "add.u64 %p, %p, %o;\n"
    "ld.global.u32 %x, [step];\n"
    "membar.gl;\n"
    "red.global.add.u32 [%p], %x;\n"
    "ret;\n}\n";

static const char RACY[] =
    ".version 8.7\n.target sm_90\n.address_size 64\n.visible .entry racy(.param .u64 out) {\n"
    ".reg .b64 %p; .reg .b32 %t; ld.param.u64 %p, [out]; mov.u32 %t, %tid.x; st.u32 [%p], %t; ret;\n}\n";

int main(void) {
  int device, number;
  char name[64], log[200] = "";
  const char *error;
  Handle context, module, kernel, stream, found;
  Address buffer, step;
  size_t before, after, size;
  unsigned words[2], three = 3;

  IS(3, cuDeviceGet(&device, 0));
  IS(0, cuInit(0));
  IS(101, cuDeviceGet(&device, 1));
  IS(0, cuDeviceGet(&device, 0));
  IS(0, cuDeviceGetName(name, sizeof name, device) || strcmp(name, "warpcheck simulator"));
  IS(0, cuDeviceGetAttribute(&number, 10, device) || number != 32);
  IS(0, cuGetProcAddress_v2("cuMemAlloc", &found, 12000, 0, NULL) || !found);
  IS(201, cuMemAlloc_v2(&buffer, 8));
  IS(0, cuCtxCreate_v2(&context, 0, device));

  int options[] = {5, 6};
  void *values[] = {log, (void *)sizeof log};
  IS(218, cuModuleLoadDataEx(&module, ".version 8.7\n.target sm_90\n.entry (", 2, options, values));
  IS(1, strstr(log, "line 3") != NULL && (size_t)values[1] == strlen(log));
  IS(0, cuModuleLoadDataEx(&module, PTX, 0, NULL, NULL));
  IS(500, cuModuleGetFunction(&kernel, module, "absent"));
  IS(0, cuModuleGetFunction(&kernel, module, "count"));
  IS(0, cuModuleGetGlobal_v2(&step, &size, module, "step") || size != 4);

  IS(1, cuMemAlloc_v2(&buffer, 0));
  IS(2, cuMemAlloc_v2(&buffer, 1ull << 50));
  IS(0, cuMemGetInfo_v2(&before, &size) || cuMemAlloc_v2(&buffer, 8) || cuMemGetInfo_v2(&after, &size));
  IS(1, after < before && buffer % 256 == 0);
  IS(1, cuMemcpyDtoH_v2(log, buffer, 9));
  IS(1, cuMemFree_v2(buffer + 4));
  IS(0, cuMemsetD32_v2(buffer, 5, 2) || cuMemcpyHtoD_v2(step, &three, 4) || cuStreamCreate(&stream, 0));

  struct { unsigned slot; Address out; } packed = {1, buffer};
  void *each[] = {&packed.slot, &packed.out};
  size = sizeof packed;
  void *extra[] = {(void *)1, &packed, (void *)2, &size, NULL};
  IS(1, cuLaunchKernel(kernel, 1, 1, 1, 2048, 1, 1, 0, NULL, each, NULL));
  IS(400, cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, (Handle)0x77, each, NULL));
  IS(0, cuLaunchKernel(kernel, 300, 1, 1, 100, 1, 1, 0, stream, each, NULL));
  IS(0, cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, NULL, extra));
  IS(0, cuStreamSynchronize(stream) || cuMemcpyDtoD_v2(buffer, step, 4) || cuMemcpyDtoH_v2(words, buffer, 8));
  IS(1, words[0] == 3 && words[1] == 5 + 3 * 30001);

  // Every thread stores its own index to one word, which is a fault only if races are looked for.
  Handle racy_module, racy;
  void *to_buffer[] = {&buffer};
  IS(0, cuModuleLoadDataEx(&racy_module, RACY, 0, NULL, NULL) || cuModuleGetFunction(&racy, racy_module, "racy"));
  IS(0, cuLaunchKernel(racy, 1, 1, 1, 2, 1, 1, 0, NULL, to_buffer, NULL));
  IS(0, cuCtxSynchronize());

  packed.slot = 1 << 20;
  IS(0, cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, each, NULL));
  IS(700, cuCtxSynchronize());
  IS(700, cuMemAlloc_v2(&buffer, 8));
  IS(700, cuCtxCreate_v2(&context, 0, device));
  IS(0, cuGetErrorName(700, &error) || strcmp(error, "CUDA_ERROR_ILLEGAL_ADDRESS"));
  IS(1, cuGetErrorName(12345, &error));
  puts("all calls held");
  return 0;
}
