import type { Attachment } from "../src/chat/messages";

export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const LARGEST = 5_000_000;

/** Reads a pasted, dropped or chosen image. Throws if a model could not take it. */
export async function readImage(file: File): Promise<Attachment> {
  if (!IMAGE_TYPES.includes(file.type)) {
    throw new Error(
      `${file.name} is not a PNG, JPEG, GIF or WebP image. Attach other files with @.`,
    );
  }
  if (file.size > LARGEST) throw new Error(`${file.name} is over 5 MB. Make it smaller first.`);
  const address = await new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new Error(`${file.name} could not be read.`));
    reader.readAsDataURL(file);
  });
  const data = address.slice(address.indexOf(",") + 1);
  return { kind: "image", label: file.name, mediaType: file.type, data };
}
