export function download(name: string, contents: Blob): void {
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(contents);
  anchor.download = name;
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}
