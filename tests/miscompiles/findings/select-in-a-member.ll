; O1: the select moved out of the member, and its poison spread to the others.
define { i1, i4 } @member(i1 %c) {
  %chosen = select i1 %c, i4 0, i4 -8
  %r = insertvalue { i1, i4 } zeroinitializer, i4 %chosen, 1
  ret { i1, i4 } %r
}

define <2 x i8> @lane(i1 %c) {
  %chosen = zext i1 %c to i8
  %r = insertelement <2 x i8> zeroinitializer, i8 %chosen, i32 1
  ret <2 x i8> %r
}

define <2 x i8> @shuffled(i1 %c) {
  %chosen = select i1 %c, <2 x i8> <i8 1, i8 2>, <2 x i8> <i8 3, i8 4>
  %r = shufflevector <2 x i8> %chosen, <2 x i8> zeroinitializer, <2 x i32> <i32 0, i32 2>
  ret <2 x i8> %r
}
