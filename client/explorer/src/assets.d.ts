declare module "*.orr" {
  const statements: string;
  export default statements;
}
