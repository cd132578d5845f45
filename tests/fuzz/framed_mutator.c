/* Adding or removing a byte makes every length around it wrong, and the input is refused at once.
 * So most of these changes leave the length as it is. */
#include <stddef.h>
#include <stdint.h>

enum {
    WINDOW = 8
};

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed);

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed)
{
    if (length <= WINDOW || seed % 4 == 0)
        return LLVMFuzzerMutate(bytes, length, room);
    size_t size = seed % 4 == 1 ? WINDOW : 1;
    LLVMFuzzerMutate(bytes + seed / 4 % (length - size + 1), size, size);
    return length;
}
