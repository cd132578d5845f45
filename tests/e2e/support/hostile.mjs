// Text that tries every way out of a C string, a C comment and a resource string.
export const hostileText = '*/ #error x /* "\\" \\u0022 ??/ ??) %s%n // \n\t\u0085\u202e é😀1 \\';
