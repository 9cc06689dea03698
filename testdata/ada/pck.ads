package Pck is
   type Color is (Red, Green, Blue);
   type Point is record
      X, Y : Integer;
   end record;
   type Row is array (Positive range <>) of Integer;
   type Item (Wide : Boolean := False) is record
      case Wide is
         when True => Big : Long_Float;
         when False => Small : Character;
      end case;
   end record;

   Origin : Point := (1, 2);
   Paint  : Color := Green;
   Thing  : Item;
   Cells  : Row := (4, 5, 6);
   Alias  : Point renames Origin;

   function "+" (A, B : Point) return Point;
   function Size (P : Point) return Integer;
   function Size (C : Color) return Integer;
   procedure Run (N : Integer);

   package Inner is
      Depth : Integer := 8;
      procedure Dive;
   end Inner;
end Pck;
