/* Rust's standard library takes its random bytes from this function of Windows 10, which Wine 8.0 lacks. */

#include <windows.h>

#include <ntsecapi.h>

BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T count) {
    return count <= MAXDWORD && RtlGenRandom(bytes, (ULONG)count);
}
