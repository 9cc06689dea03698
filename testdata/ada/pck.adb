with Work;

package body Pck is
   function Absolute (N : Integer) return Integer;
   pragma Import (C, Absolute, "toupper");

   function "+" (A, B : Point) return Point is ((A.X + B.X, A.Y + B.Y));
   function Size (P : Point) return Integer is (P.X * P.Y);
   function Size (C : Color) return Integer is (Color'Pos (C));

   package body Inner is
      procedure Dive is
      begin
         Depth := Depth + 1;
      end Dive;
   end Inner;

   procedure Run (N : Integer) is
      procedure Nested (M : Integer) is
      begin
         Origin := Origin + (M, N);
      end Nested;
   begin
      Nested (Absolute (N));
      declare
         procedure In_Block is
         begin
            Inner.Dive;
         end In_Block;
      begin
         In_Block;
      end;
      Work.Counter.Add (Size (Origin) + Size (Paint));
   end Run;
end Pck;
