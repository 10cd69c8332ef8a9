/* Compiles each SPIR-V file among its arguments with the first Vulkan device's driver, and prints a line for it: the vector
 * registers, the spilled ones, the bytes of scratch memory and the file's name. The names of the figures are RADV's. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define REQUIRE(holds) do { if (!(holds)) { fprintf(stderr, "%s failed\n", #holds); exit(1); } } while (0)

enum { OP_VARIABLE = 59, OP_DECORATE = 71, DECORATION_BINDING = 33, CLASS_UNIFORM = 2, MOST_IDS = 1 << 20 };

/* Lists the module's bindings, and gives their number. */
static uint32_t find_bindings(const uint32_t *words, size_t count, VkDescriptorSetLayoutBinding *bindings)
{
    static uint32_t one_past_binding[MOST_IDS];
    uint32_t found = 0;
    REQUIRE(words[3] <= MOST_IDS);
    memset(one_past_binding, 0, sizeof one_past_binding);
    for (const uint32_t *inst = words + 5; inst < words + count; inst += *inst >> 16) {
        const uint32_t op = *inst & 0xFFFF;
        if (op == OP_DECORATE && inst[2] == DECORATION_BINDING) one_past_binding[inst[1]] = inst[3] + 1;
        if (op != OP_VARIABLE || !one_past_binding[inst[2]]) continue;
        const VkDescriptorType type = inst[3] == CLASS_UNIFORM ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
        bindings[found++] = (VkDescriptorSetLayoutBinding){one_past_binding[inst[2]] - 1, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    }
    return found;
}

static void report(VkDevice device, const char *path)
{
    static uint32_t words[1 << 22];
    FILE *file = fopen(path, "rb");
    REQUIRE(file);
    const size_t count = fread(words, 4, LENGTH(words), file);
    fclose(file);

    VkDescriptorSetLayoutBinding bindings[256];
    VkDescriptorSetLayoutCreateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .pBindings = bindings};
    set.bindingCount = find_bindings(words, count, bindings);
    VkDescriptorSetLayout set_layout;
    REQUIRE(!vkCreateDescriptorSetLayout(device, &set, NULL, &set_layout));
    const VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &set_layout};
    const VkShaderModuleCreateInfo module = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = 4 * count, .pCode = words};
    VkComputePipelineCreateInfo pipeline = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"},
    };
    VkPipelineExecutableInfoKHR executable = {.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR};
    REQUIRE(!vkCreatePipelineLayout(device, &layout, NULL, &pipeline.layout));
    REQUIRE(!vkCreateShaderModule(device, &module, NULL, &pipeline.stage.module));
    REQUIRE(!vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &pipeline, NULL, &executable.pipeline));

    VkPipelineExecutableStatisticKHR figures[64];
    uint32_t known = LENGTH(figures);
    for (size_t i = 0; i < known; i++) figures[i] = (VkPipelineExecutableStatisticKHR){.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR};
    const PFN_vkVoidFunction get = vkGetDeviceProcAddr(device, "vkGetPipelineExecutableStatisticsKHR");
    REQUIRE(!((PFN_vkGetPipelineExecutableStatisticsKHR)get)(device, &executable, &known, figures));
    const char *wanted[] = {"VGPRs", "Spilled VGPRs", "Scratch size"};
    for (size_t column = 0; column < LENGTH(wanted); column++) {
        size_t i = 0;
        while (i < known && strcmp(figures[i].name, wanted[column])) i++;
        REQUIRE(i < known);
        printf("%" PRIu64 " ", figures[i].value.u64);
    }
    puts(path);
    vkDestroyPipeline(device, executable.pipeline, NULL);
    vkDestroyShaderModule(device, pipeline.stage.module, NULL);
}

int main(int argc, char **argv)
{
    const VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo instance_info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance;
    VkPhysicalDevice adapter;
    uint32_t adapters = 1;
    REQUIRE(!vkCreateInstance(&instance_info, NULL, &instance));
    REQUIRE(vkEnumeratePhysicalDevices(instance, &adapters, &adapter) >= 0 && adapters == 1);

    const VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR, .pipelineExecutableInfo = VK_TRUE};
    const VkDeviceCreateInfo device_info = {
        VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = &statistics,
        .enabledExtensionCount = 1,
        .ppEnabledExtensionNames = &(const char *){VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME},
        .pEnabledFeatures = &(VkPhysicalDeviceFeatures){.robustBufferAccess = VK_TRUE},
    };
    VkDevice device;
    REQUIRE(!vkCreateDevice(adapter, &device_info, NULL, &device));
    for (int i = 1; i < argc; i++) report(device, argv[i]);
    return 0;
}
